import "list"

a: [...int] & list.MinItems(1)

// == cue export ==
// error: a: invalid value [] (does not satisfy list.MinItems(1)): len(list) < MinItems(1) (0 < 1):
// kind: constraint
// path: a
