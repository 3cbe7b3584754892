a: [N=string]: name: N
a: x: name:          "y"

// == cue export ==
// error: a.x.name: conflicting values "x" and "y":
// kind: conflict
// path: a.x.name
