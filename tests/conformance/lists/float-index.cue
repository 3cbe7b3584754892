a: [1][0.0]

// == cue export ==
// error: a: invalid index 0.0 (invalid type float):
// kind: member
// path: a
