a: [for x in 1 {x}]

// == cue export ==
// error: a: cannot range over 1 (found int, want list or struct):
// kind: type
// path: a
