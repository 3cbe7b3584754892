a: {x: 1, y?: 1} | {x: 1, y?: 2}

// == cue export ==
// error: a: incomplete value {x:1,y?:1} | {x:1,y?:2}
// kind: incomplete
// path: a
