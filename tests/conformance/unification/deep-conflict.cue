a: b: c: 1
a: b: c: 2

// == cue export ==
// error: a.b.c: conflicting values 2 and 1:
// kind: conflict
// path: a.b.c
