a: [=~"^x"]: _|_
a: x1:       1

// == cue export ==
// error: explicit error (_|_ literal) in source:
// kind: bottom
