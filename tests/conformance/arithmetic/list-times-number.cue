a: [1] * 2

// == cue export ==
// error: a: Multiplication of lists is superseded by list.Repeat; see https://cuelang.org/e/v0.11-list-arithmetic:
// kind: type
// path: a
