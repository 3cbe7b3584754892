_base: {n: *1 | int}
_over: {n: *2 | int}
a: _base & _over

// == cue export ==
// error: a.n: incomplete value 1 | 2 | int
// kind: incomplete
// path: a.n
