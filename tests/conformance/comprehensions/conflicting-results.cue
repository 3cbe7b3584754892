a: {for x in [1, 2] {b: x}}

// == cue export ==
// error: a.b: conflicting values 2 and 1:
// kind: conflict
// path: a.b
