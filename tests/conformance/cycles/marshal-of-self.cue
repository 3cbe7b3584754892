import "encoding/json"

a: {b: json.Marshal(a)}

// == cue export ==
// error: cannot convert incomplete value "_" to JSON
// kind: incomplete
