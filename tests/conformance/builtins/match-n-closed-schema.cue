#A: {a?: int}
x: matchN(1, [#A]) & {b: 1}

// == cue export ==
// error: x: invalid value {b:1} (does not satisfy matchN): 0 matched, expected 1:
// kind: constraint
// path: x
