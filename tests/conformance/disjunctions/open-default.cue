a: *int | 1

// == cue export ==
// error: a: incomplete value int:
// kind: incomplete
// path: a
