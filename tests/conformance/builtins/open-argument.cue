import "strings"

_s: string
a:  strings.ToUpper(_s)

// == cue export ==
// error: a: error in call to strings.ToUpper: non-concrete value string:
// kind: incomplete
// path: a
