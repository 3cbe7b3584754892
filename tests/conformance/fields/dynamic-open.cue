_k: string
a: {(_k): 1}

// == cue export ==
// error: a: key value of dynamic field must be concrete, found string:
// kind: incomplete
// path: a
