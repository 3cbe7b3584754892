a: (int | error("must be int")) & "s"

// == cue export ==
// error: a: must be int:
// kind: raised
// path: a
