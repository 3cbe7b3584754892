a: close(1)

// == cue export ==
// error: a: cannot use 1 (type int) as struct in argument 1 to close:
// kind: type
// path: a
