a: -"a"

// == cue export ==
// error: a: invalid operation -"a" (- string):
// kind: type
// path: a
