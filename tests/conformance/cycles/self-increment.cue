a: a + 1

// == cue export ==
// error: a: cycle with field: a:
// kind: cycle
// path: a
