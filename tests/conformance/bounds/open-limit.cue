n: int
a: >n & 5

// == cue export ==
// error: a: non-concrete value n for bound >:
// kind: incomplete
// path: a
