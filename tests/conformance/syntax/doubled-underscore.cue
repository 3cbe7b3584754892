a: 1__0

// == cue export ==
// error: illegal '_' in number:
// kind: syntax
