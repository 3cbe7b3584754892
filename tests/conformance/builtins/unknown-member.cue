import "strings"

a: strings.Shout("a")

// == cue export ==
// error: a: cannot call non-function strings.Shout (type _|_):
// kind: name
// path: a
