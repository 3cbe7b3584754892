a: {_h!: int}

// == cue export ==
// error: a._h: field is required but not present:
// kind: required
// path: a._h
