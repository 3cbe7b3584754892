a: [1]["0"]

// == cue export ==
// error: a: undefined field: "0":
// kind: member
// path: a
