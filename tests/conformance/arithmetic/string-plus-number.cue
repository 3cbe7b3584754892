a: "a" + 1

// == cue export ==
// error: a: invalid operands "a" and 1 to '+' (type string and int):
// kind: type
// path: a
