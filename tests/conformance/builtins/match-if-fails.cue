a: matchIf(>0, <5, _) & 7

// == cue export ==
// error: a: invalid value 7 (does not satisfy matchIf): invalid value 7 (out of bound <5):
// kind: constraint
// path: a
