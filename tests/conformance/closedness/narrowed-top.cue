#A: {m: _}
#B: #A & {m: {k: int}}
x: #B & {m: {k: 1, j: 2}}

// == cue export ==
// error: x.m.j: field not allowed:
// kind: closed
// path: x.m.j
