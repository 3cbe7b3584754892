_s: string
a:  "\(_s)"

// == cue export ==
// error: a: invalid interpolation: non-concrete value string (type string):
// kind: incomplete
// path: a
