a: [1, 2][2:1]

// == cue export ==
// error: a: invalid slice index: 2 > 1:
// kind: member
// path: a
