let a = 1
a: a

// == cue export ==
// error: cannot have both alias and field with name "a" in same scope:
// kind: declaration
