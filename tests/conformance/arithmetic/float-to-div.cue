a: div(1.5, 1)

// == cue export ==
// error: a: cannot use 1.5 (type float) as int in argument 1 to div:
// kind: type
// path: a
