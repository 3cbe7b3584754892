a: {x: 1}
b: a.y

// == cue export ==
// error: b: undefined field: y:
// kind: member
// path: b
