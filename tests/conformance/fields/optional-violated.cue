a: {b?: int} & {b: "s"}

// == cue export ==
// error: a.b: conflicting values int and "s" (mismatched types int and string):
// kind: type
// path: a.b
