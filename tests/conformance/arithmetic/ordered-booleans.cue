a: true < false

// == cue export ==
// error: a: invalid operands true and false to '<' (type bool and bool):
// kind: type
// path: a
