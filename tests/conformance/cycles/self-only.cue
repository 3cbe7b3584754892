a: a

// == cue export ==
// error: a: incomplete value _
// kind: incomplete
// path: a
