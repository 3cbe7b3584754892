#A: {a: int} | {b: int}
x: #A & {a: 1, b: 2}

// == cue export ==
// error: x: 2 errors in empty disjunction:
// kind: disjunction
// path: x
