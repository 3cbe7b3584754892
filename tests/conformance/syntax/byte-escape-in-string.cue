a: "\x41"

// == cue export ==
// error: a: invalid string: invalid syntax:
// kind: syntax
