a: {n: 2, if n > 1 {error("too many: \(n)")}}

// == cue export ==
// error: a: too many: 2:
// kind: raised
// path: a
