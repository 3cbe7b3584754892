_a: 1 | 2
b:  _a == 1

// == cue export ==
// error: b: unresolved disjunction 1 | 2 (type int):
// kind: incomplete
// path: b
