_: 1

// == cue export ==
// error: cannot use _ as label:
// kind: declaration
