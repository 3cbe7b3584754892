a: int & 1.0

// == cue export ==
// error: a: conflicting values int and 1.0 (mismatched types int and float):
// kind: type
// path: a
