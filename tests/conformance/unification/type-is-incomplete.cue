a: b: string

// == cue export ==
// error: a.b: incomplete value string:
// kind: incomplete
// path: a.b
