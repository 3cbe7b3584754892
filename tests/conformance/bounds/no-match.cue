a: =~"^a" & "b"

// == cue export ==
// error: a: invalid value "b" (out of bound =~"^a"):
// kind: constraint
// path: a
