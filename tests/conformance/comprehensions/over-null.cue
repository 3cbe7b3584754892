a: [for x in null {x}]

// == cue export ==
// error: a: cannot range over null (found null, want list or struct):
// kind: type
// path: a
