x: {close({a: 1}), b: 2} & {c: 3}

// == cue export ==
// error: x.c: field not allowed:
// kind: closed
// path: x.c
