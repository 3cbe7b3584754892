a: [1][-1]

// == cue export ==
// error: a: invalid index -1 (index must be non-negative):
// kind: member
// path: a
