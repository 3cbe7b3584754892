a: float & 1

// == cue export ==
// error: a: conflicting values float and 1 (mismatched types float and int):
// kind: type
// path: a
