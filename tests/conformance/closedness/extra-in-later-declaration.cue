#A: {a: 1}
x: #A
x: b: 2

// == cue export ==
// error: x.b: field not allowed:
// kind: closed
// path: x.b
