import "no/such"

a: such.B

// == cue export ==
// error: builtin package "no/such" undefined:
// kind: import
