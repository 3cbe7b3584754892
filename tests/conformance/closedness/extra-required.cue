#A: {a: 1}
x: #A & {b!: 2}

// == cue export ==
// error: x.b: field is required but not present:
// kind: required
// path: x.b
