a: x: b
b: y: a

// == cue export ==
// error: b.y: structural cycle
// kind: structural
// path: b.y
