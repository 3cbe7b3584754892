a: (*1 | 2) & (1 | *2)

// == cue export ==
// error: a: incomplete value 1 | 2
// kind: incomplete
// path: a
