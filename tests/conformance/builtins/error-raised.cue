a: error("no")

// == cue export ==
// error: a: no:
// kind: raised
// path: a
