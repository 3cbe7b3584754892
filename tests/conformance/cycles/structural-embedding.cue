a: {b: {a}}

// == cue export ==
// error: a.b.b: structural cycle
// kind: structural
// path: a.b.b
