a: int & >4 & <6

// == cue export ==
// error: a: incomplete value >4 & <6 & int
// kind: incomplete
// path: a
