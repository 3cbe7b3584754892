a: {"0": 1}[0]

// == cue export ==
// error: a: index out of range [0] with length 0:
// kind: member
// path: a
