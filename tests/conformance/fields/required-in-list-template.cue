a: [...{b!: int}] & [{}]

// == cue export ==
// error: a.0.b: field is required but not present:
// kind: required
// path: a.0.b
