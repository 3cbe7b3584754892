#Open: {...}
x: {a: 1} & (#Open | {})

// == cue export ==
// error: x: incomplete value {a:1} | {a:1}
// kind: incomplete
// path: x
