_s: {a!: int}
a: [for k, _ in _s {k}]

// == cue export ==
// error: a: missing required field in for comprehension: a:
// kind: required
// path: a
