#A: {a: 1}
x: {#A, b: 2}
y: x & {c: 3}

// == cue export ==
// error: y.c: field not allowed:
// kind: closed
// path: y.c
