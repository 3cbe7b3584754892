_a: >5 & <3
b:  1

// == cue export ==
// error: _a: incompatible number bounds <3 and >5:
// kind: constraint
// path: _a
