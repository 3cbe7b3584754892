#A: {_h: {a: 1}}
x: #A._h & {b: 2}

// == cue export ==
// error: x.b: field not allowed:
// kind: closed
// path: x.b
