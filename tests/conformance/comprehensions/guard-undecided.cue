_on: bool
a: {if _on {b: 1}}

// == cue export ==
// error: a: incomplete bool: bool:
// kind: incomplete
// path: a
