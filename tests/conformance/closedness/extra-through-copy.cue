#A: {a: 1}
x: #A
y: x & {b: 2}

// == cue export ==
// error: y.b: field not allowed:
// kind: closed
// path: y.b
