#A: {a?: 1}
x: and([#A, {b: 1}])

// == cue export ==
// error: x.b: field not allowed:
// kind: closed
// path: x.b
