a: *"x" | string
a: "y" | "z"

// == cue export ==
// error: a: incomplete value "y" | "z"
// kind: incomplete
// path: a
