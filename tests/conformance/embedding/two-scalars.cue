x: {1, 2}

// == cue export ==
// error: x: conflicting values 2 and 1:
// kind: conflict
// path: x
