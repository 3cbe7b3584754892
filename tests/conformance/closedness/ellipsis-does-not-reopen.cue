#A: {a: 1}
x: #A & {...} & {b: 2}

// == cue export ==
// error: x.b: field not allowed:
// kind: closed
// path: x.b
