import "encoding/json"

_x: {if false {b: 1}, z: 1, b: 1}
out: json.Marshal(_x)

// == cue export ==
// {
//     "out": "{\"z\":1,\"b\":1}"
// }
