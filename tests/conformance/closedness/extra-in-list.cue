#A: {l: [...{a?: int}]}
x: #A & {l: [{b: 1}]}

// == cue export ==
// error: x.l.0.b: field not allowed:
// kind: closed
// path: x.l.0.b
