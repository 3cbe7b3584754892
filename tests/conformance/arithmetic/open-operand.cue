n: int
a: n + 1

// == cue export ==
// error: n: incomplete value int:
// kind: incomplete
// path: n
