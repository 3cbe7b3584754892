let name = n
n=(name): "a"

// == cue export ==
// error: let[]: cyclic reference in field alias:
// kind: cycle
// path: let[]
