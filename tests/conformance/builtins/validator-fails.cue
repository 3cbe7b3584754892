import "strings"

a: strings.MinRunes(2) & "a"

// == cue export ==
// error: a: invalid value "a" (does not satisfy strings.MinRunes(2)):
// kind: constraint
// path: a
