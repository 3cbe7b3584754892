a: "x"
a: "y"

// == cue export ==
// error: a: conflicting values "y" and "x":
// kind: conflict
// path: a
