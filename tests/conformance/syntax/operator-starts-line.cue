a: 1
| 2

// == cue export ==
// error: expected operand, found '|':
// kind: syntax
