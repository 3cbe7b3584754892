a: !=1 & 1

// == cue export ==
// error: a: invalid value 1 (out of bound !=1):
// kind: constraint
// path: a
