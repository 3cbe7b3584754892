a: "1" < 2

// == cue export ==
// error: a: invalid operands "1" and 2 to '<' (type string and int):
// kind: type
// path: a
