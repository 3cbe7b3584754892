a: >1 & "b"

// == cue export ==
// error: a: conflicting values "b" and >1 (mismatched types string and number):
// kind: type
// path: a
