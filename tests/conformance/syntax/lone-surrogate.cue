a: "\ud83d"

// == cue export ==
// error: a: invalid string: unmatched surrogate pair:
// kind: syntax
