a: ("a" | "b") & "c"

// == cue export ==
// error: a: 2 errors in empty disjunction:
// kind: disjunction
// path: a
