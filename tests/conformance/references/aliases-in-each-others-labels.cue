m=(n): "a"
n=(m): "b"

// == cue export ==
// error: cyclic reference in field alias:
// kind: cycle
