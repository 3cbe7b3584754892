a: {x: 1, for k, v in a {"\(k)2": v}}

// == cue export ==
// error: a: adding field x2 not allowed as field set was already referenced:
// kind: cycle
// path: a
