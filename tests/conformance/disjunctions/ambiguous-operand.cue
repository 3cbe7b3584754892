a: (1 | 2) + 1

// == cue export ==
// error: a: unresolved disjunction 1 | 2 (type int):
// kind: incomplete
// path: a
