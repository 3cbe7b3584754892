#A: {a?: int}
#B: {b?: int}
x: #A & #B & {a: 1}

// == cue export ==
// error: x.a: field not allowed:
// kind: closed
// path: x.a
