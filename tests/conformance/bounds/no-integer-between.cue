_a: int & >1 & <2
b:  1

// == cue export ==
// error: _a: incompatible integer bounds >1 and <2:
// kind: constraint
// path: _a
