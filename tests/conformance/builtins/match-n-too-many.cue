a: matchN(1, [int, >0]) & 1

// == cue export ==
// error: a: invalid value 1 (does not satisfy matchN): 2 matched, expected 1:
// kind: constraint
// path: a
