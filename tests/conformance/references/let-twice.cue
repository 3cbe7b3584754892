let a = 1
let a = 2
b: a

// == cue export ==
// error: alias "a" redeclared in same scope:
// kind: declaration
