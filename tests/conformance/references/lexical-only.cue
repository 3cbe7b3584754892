a: {x: 1}
a: {y: x}

// == cue export ==
// error: a.y: reference "x" not found:
// kind: name
// path: a.y
