a: len(1)

// == cue export ==
// error: a: cannot use 1 (type int) as (string|bytes|list|struct) in argument 1 to len:
// kind: type
// path: a
