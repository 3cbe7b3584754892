a: 1 & 1.0

// == cue export ==
// error: a: conflicting values 1 and 1.0 (mismatched types int and float):
// kind: type
// path: a
