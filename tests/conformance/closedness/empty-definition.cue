#A: {}
x: #A & {a: 1}

// == cue export ==
// error: x.a: field not allowed:
// kind: closed
// path: x.a
