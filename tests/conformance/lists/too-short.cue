a: [1, 2, ...] & [1]

// == cue export ==
// error: a: incompatible list lengths (1 and 2):
// kind: length
// path: a
