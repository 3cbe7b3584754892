1: 2

// == cue export ==
// error: missing ',' in struct literal:
// kind: syntax
