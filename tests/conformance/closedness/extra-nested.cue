#A: {s: {a?: int}}
x: #A & {s: b: 2}

// == cue export ==
// error: x.s.b: field not allowed:
// kind: closed
// path: x.s.b
