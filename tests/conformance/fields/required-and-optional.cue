a: {b!: int} & {b?: 1}

// == cue export ==
// error: a.b: field is required but not present:
// kind: required
// path: a.b
