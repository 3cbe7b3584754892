_n: int
a:  1 & 2 | error("bad \(_n)")

// == cue export ==
// error: a: bad int:
// kind: raised
// path: a
