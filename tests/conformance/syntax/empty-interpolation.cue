a: "\()"

// == cue export ==
// error: expected operand, found ')':
// kind: syntax
