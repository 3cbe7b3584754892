a: {b: 1}
a: 1

// == cue export ==
// error: a: conflicting values {b:1} and 1 (mismatched types struct and int):
// kind: type
// path: a
