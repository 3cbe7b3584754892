a: !=1 & 1.0

// == cue export ==
// error: a: invalid value 1.0 (out of bound !=1):
// kind: constraint
// path: a
