a: 1
import "list"

// == cue export ==
// error: expected label or ':', found 'STRING' "list":
// kind: syntax
