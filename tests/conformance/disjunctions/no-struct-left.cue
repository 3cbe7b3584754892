a: ({k: 1} | {k: 2}) & {k: 3}

// == cue export ==
// error: a: 2 errors in empty disjunction:
// kind: disjunction
// path: a
