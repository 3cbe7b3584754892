a: { let x = b, b: {c: x}}

// == cue export ==
// error: a.b.c: structural cycle
// kind: structural
// path: a.b.c
