a: [1] + [2]

// == cue export ==
// error: a: Addition of lists is superseded by list.Concat; see https://cuelang.org/e/v0.11-list-arithmetic:
// kind: type
// path: a
