#A: {a: 1}
let L = #A
x: L & {b: 2}

// == cue export ==
// error: x.b: field not allowed:
// kind: closed
// path: x.b
