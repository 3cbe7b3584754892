a: [1][0:2]

// == cue export ==
// error: a: index 2 out of range:
// kind: member
// path: a
