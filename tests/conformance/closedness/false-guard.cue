#A: {on: bool, if on {extra?: int}}
x: #A & {on: false, extra: 1}

// == cue export ==
// error: x.extra: field not allowed:
// kind: closed
// path: x.extra
