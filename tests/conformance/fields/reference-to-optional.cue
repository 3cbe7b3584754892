a: {b?: 1, c: b}

// == cue export ==
// error: a.c: cannot reference optional field: b:
// kind: member
// path: a.c
