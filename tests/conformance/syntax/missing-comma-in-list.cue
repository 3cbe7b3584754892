a: [1 2]

// == cue export ==
// error: missing ',' in list literal:
// kind: syntax
