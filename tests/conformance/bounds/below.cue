a: >5 & 5

// == cue export ==
// error: a: invalid value 5 (out of bound >5):
// kind: constraint
// path: a
