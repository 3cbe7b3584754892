a: 1 @tag

// == cue export ==
// error: invalid attribute: expected '(':
// kind: syntax
