n="k\(n)": "a"

// == cue export ==
// error: cyclic reference in field alias:
// kind: cycle
