a: "a" =~ "("

// == cue export ==
// error: a: invalid regexp: error parsing regexp: missing closing ): `(`:
// kind: operand
// path: a
