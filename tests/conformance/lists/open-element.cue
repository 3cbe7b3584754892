a: [int]

// == cue export ==
// error: a.0: incomplete value int:
// kind: incomplete
// path: a.0
