_a: {x: 1} | {x: 2}
b: _a.x

// == cue export ==
// error: b: unresolved disjunction {x:1} | {x:2} (type struct):
// kind: incomplete
// path: b
