_m: [string]: int
a: _m
a: b: true

// == cue export ==
// error: a.b: conflicting values true and int (mismatched types bool and int):
// kind: type
// path: a.b
