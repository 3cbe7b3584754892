a: len([], [])

// == cue export ==
// error: a: too many arguments in call to len (have 2, want 1):
// kind: arguments
// path: a
