a: [string]: int
a: b:        "s"

// == cue export ==
// error: a.b: conflicting values "s" and int (mismatched types string and int):
// kind: type
// path: a.b
