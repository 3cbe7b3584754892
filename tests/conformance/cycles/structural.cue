a: b: a

// == cue export ==
// error: a.b: structural cycle
// kind: structural
// path: a.b
