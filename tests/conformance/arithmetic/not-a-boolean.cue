a: !1

// == cue export ==
// error: a: invalid operation !1 (! int):
// kind: type
// path: a
