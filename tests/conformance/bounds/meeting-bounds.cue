a: >=5 & <=5

// == cue export ==
// error: a: incomplete value >=5 & <=5
// kind: incomplete
// path: a
