a: null & {}

// == cue export ==
// error: a: conflicting values null and {} (mismatched types null and struct):
// kind: type
// path: a
