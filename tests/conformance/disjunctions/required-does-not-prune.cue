a: ({x!: int} | {y!: int}) & {x: 1}

// == cue export ==
// error: a: incomplete value {x:1} | {x:1,y!:int}
// kind: incomplete
// path: a
