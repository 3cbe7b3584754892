a: "\(a)x"

// == cue export ==
// error: a: invalid interpolation: cycle with field: a:
// kind: cycle
// path: a
