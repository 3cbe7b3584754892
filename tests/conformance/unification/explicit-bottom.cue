a: _|_

// == cue export ==
// error: explicit error (_|_ literal) in source:
// kind: bottom
