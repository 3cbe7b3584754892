a: *1

// == cue export ==
// error: a: preference mark not allowed at this position:
// kind: default
// path: a
