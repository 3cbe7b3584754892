#M: {k: {a: 1}}
x: #M["k"] & {b: 2}

// == cue export ==
// error: x.b: field not allowed:
// kind: closed
// path: x.b
