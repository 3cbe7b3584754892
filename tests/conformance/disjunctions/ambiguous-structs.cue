a: ({x: 1} | {y: 1}) & {x: 1}

// == cue export ==
// error: a: incomplete value {x:1} | {x:1,y:1}
// kind: incomplete
// path: a
