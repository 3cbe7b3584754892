#S: {port: int}
m: [string]: #S
m: a: {port: 1, prot: 2}

// == cue export ==
// error: m.a.prot: field not allowed:
// kind: closed
// path: m.a.prot
