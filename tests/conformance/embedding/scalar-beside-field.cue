x: {1, a: 2}

// == cue export ==
// error: x: conflicting values 1 and {1,a:2} (mismatched types int and struct):
// kind: type
// path: x
