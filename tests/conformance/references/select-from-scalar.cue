a: 1
b: a.x

// == cue export ==
// error: b: invalid operand a (found int, want list or struct):
// kind: member
// path: b
