f: 1
a: f(2)

// == cue export ==
// error: a: cannot call non-function f (type int):
// kind: type
// path: a
