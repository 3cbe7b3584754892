a: "x" & 'x'

// == cue export ==
// error: a: conflicting values "x" and 'x' (mismatched types string and bytes):
// kind: type
// path: a
