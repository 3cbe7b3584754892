a: "a" * -1

// == cue export ==
// error: a: cannot convert negative number to uint64:
// kind: operand
// path: a
