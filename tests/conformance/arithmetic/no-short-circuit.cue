a: false && (1/0 > 0)

// == cue export ==
// error: a: failed arithmetic: division by zero:
// kind: operand
// path: a
