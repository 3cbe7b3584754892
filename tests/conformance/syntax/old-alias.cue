X = 1
a: X

// == cue export ==
// error: pre-v0.2 alias; use "let X = expr" instead:
// kind: syntax
