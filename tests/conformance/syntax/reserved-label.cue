__a: 1

// == cue export ==
// error: identifiers starting with '__' are reserved:
// kind: syntax
