a: mod(1, 0)

// == cue export ==
// error: a: division by zero:
// kind: operand
// path: a
