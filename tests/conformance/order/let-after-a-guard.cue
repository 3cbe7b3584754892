import "encoding/json"

out: json.Marshal({z: 1, if true {a: 1}, let x = 1, if x > 0 {}})

// == cue export ==
// {
//     "out": "{\"a\":1,\"z\":1}"
// }
