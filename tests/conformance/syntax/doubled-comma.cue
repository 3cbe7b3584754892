a: 1,, b: 2

// == cue export ==
// error: expected operand, found ',':
// kind: syntax
