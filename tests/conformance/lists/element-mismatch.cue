a: [...int] & [1, "s"]

// == cue export ==
// error: a.1: conflicting values "s" and int (mismatched types string and int):
// kind: type
// path: a.1
