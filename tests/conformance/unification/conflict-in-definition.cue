#D: {a: 1 & 2}
b: 1

// == cue export ==
// error: #D.a: conflicting values 2 and 1:
// kind: conflict
// path: #D.a
