a: [1
2]

// == cue export ==
// error: missing ',' before newline in list literal:
// kind: syntax
