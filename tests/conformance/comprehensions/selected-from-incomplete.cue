y: _w.x.a
_n: int
_w: {x: a: *1 | int, if _n > 0 {x: a: 2}}

// == cue export ==
// error: _w: non-concrete value int in operand to >:
// kind: incomplete
// path: _w
