import "encoding/json"

out: json.Marshal({for n in ["x", "x"] {(n): {z: 1, if true {a: 1}}}})

// == cue export ==
// {
//     "out": "{\"x\":{\"a\":1,\"z\":1}}"
// }
