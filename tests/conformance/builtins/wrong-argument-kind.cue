import "strings"

a: strings.ToUpper(1)

// == cue export ==
// error: a: cannot use 1 (type int) as string in argument 1 to strings.ToUpper:
// kind: type
// path: a
