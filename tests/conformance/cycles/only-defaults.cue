a: *b | 1
b: *a | 1

// == cue export ==
// error: a: incomplete value _
// kind: incomplete
// path: a
