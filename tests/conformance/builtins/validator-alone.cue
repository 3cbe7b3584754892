import "strings"

a: strings.MinRunes(2)

// == cue export ==
// error: a: incomplete value strings.MinRunes(2):
// kind: incomplete
// path: a
