a: uint8 & 256

// == cue export ==
// error: a: invalid value 256 (out of bound <=255):
// kind: constraint
// path: a
