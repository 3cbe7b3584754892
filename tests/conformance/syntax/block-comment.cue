/* no */ a: 1

// == cue export ==
// error: expected operand, found '/':
// kind: syntax
