a: b

// == cue export ==
// error: a: reference "b" not found:
// kind: name
// path: a
