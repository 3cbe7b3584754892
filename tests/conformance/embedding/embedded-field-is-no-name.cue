_b: {a: 1}
x: {_b, c: a}

// == cue export ==
// error: x.c: reference "a" not found:
// kind: name
// path: x.c
