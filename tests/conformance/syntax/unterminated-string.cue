a: "abc

// == cue export ==
// error: string literal not terminated:
// kind: syntax
