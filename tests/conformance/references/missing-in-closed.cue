#A: {x: 1}
_b: #A.y
c:  1

// == cue export ==
// error: _b: undefined field: y:
// kind: member
// path: _b
