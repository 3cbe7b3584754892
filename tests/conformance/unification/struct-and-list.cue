a: {} & []

// == cue export ==
// error: a: conflicting values {} and [] (mismatched types struct and list):
// kind: type
// path: a
