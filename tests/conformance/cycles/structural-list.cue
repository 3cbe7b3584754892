a: [a]

// == cue export ==
// error: a.0: structural cycle
// kind: structural
// path: a.0
