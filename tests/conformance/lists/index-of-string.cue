a: "abc"[0]

// == cue export ==
// error: a: invalid operand "abc" (found string, want list or struct):
// kind: member
// path: a
