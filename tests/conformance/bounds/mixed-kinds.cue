_a: >1 & <"b"
b:  1

// == cue export ==
// error: _a: conflicting values >1 and <"b" (mismatched types number and string):
// kind: type
// path: _a
