a: "\q"

// == cue export ==
// error: unknown escape sequence:
// kind: syntax
