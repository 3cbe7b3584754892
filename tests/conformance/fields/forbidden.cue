a: {b?: _|_} & {b: 1}

// == cue export ==
// error: explicit error (_|_ literal) in source:
// kind: bottom
