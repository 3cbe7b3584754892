_h: 1 & 2
b:  1

// == cue export ==
// error: _h: conflicting values 2 and 1:
// kind: conflict
// path: _h
