x: close({a: 1}) & {b: 2}

// == cue export ==
// error: x.b: field not allowed:
// kind: closed
// path: x.b
