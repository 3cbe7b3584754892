a: {(1): 2}

// == cue export ==
// error: a: integer fields not supported:
// kind: type
// path: a
