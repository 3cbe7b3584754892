#A: {[=~"^x-"]: int}
x: #A & {y: 1}

// == cue export ==
// error: x.y: field not allowed:
// kind: closed
// path: x.y
