a: {x: 1, _h: 1} | {x: 1, _h: 2}

// == cue export ==
// error: a: incomplete value {x:1,_h:1} | {x:1,_h:2}
// kind: incomplete
// path: a
