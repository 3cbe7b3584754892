a: {if 1 {b: 1}}

// == cue export ==
// error: a: cannot use 1 (type int) as type bool:
// kind: type
// path: a
