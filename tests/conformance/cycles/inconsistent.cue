a: b + 1
b: a + 1
a: 1

// == cue export ==
// error: a: conflicting values 3 and 1:
// kind: conflict
// path: a
