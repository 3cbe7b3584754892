a: or([])

// == cue export ==
// error: empty list in call to or:
// kind: disjunction
