#A: [string]: {a?: int}
x: #A & {k: b: 1}

// == cue export ==
// error: x.k.b: field not allowed:
// kind: closed
// path: x.k.b
