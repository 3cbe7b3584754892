a: 1 b: 2

// == cue export ==
// error: missing ',' in struct literal:
// kind: syntax
