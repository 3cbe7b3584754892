a: (1
)

// == cue export ==
// error: expected ')', found newline:
// kind: syntax
