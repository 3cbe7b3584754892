import "list"

a: [{x: 1}, {x: 1}] & list.UniqueItems()

// == cue export ==
// error: a: invalid value [{x:1},{x:1}] (does not satisfy list.UniqueItems): equal values at position 0 and 1:
// kind: constraint
// path: a
