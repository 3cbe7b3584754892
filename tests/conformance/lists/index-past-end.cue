a: [1][1]

// == cue export ==
// error: a: index out of range [1] with length 1:
// kind: member
// path: a
