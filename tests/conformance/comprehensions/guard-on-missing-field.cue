s: {}
a: {if s.x {b: 1}}

// == cue export ==
// error: a: undefined field: x:
// kind: member
// path: a
