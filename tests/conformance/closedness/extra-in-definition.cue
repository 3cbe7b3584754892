#A: {a: 1}
#B: #A & {b: 2}
c: 1

// == cue export ==
// error: #B.b: field not allowed:
// kind: closed
// path: #B.b
