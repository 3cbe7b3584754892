"a": 1
b:   a

// == cue export ==
// error: b: reference "a" not found:
// kind: name
// path: b
