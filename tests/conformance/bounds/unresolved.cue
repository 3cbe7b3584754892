a: >1

// == cue export ==
// error: a: incomplete value >1:
// kind: incomplete
// path: a
