a: {if a.b == _|_ {b: 1}}

// == cue export ==
// error: a.b: cyclic reference to field b:
// kind: cycle
// path: a.b
