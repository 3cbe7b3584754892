import "list"

a: 1

// == cue export ==
// error: imported and not used: "list":
// kind: unused
