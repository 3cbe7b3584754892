import "encoding/json"

_x: *({z: 1} & {y: 1}) | null
out: [json.Marshal(_x), json.Marshal({x: _x})]

// == cue export ==
// {
//     "out": [
//         "{\"z\":1,\"y\":1}",
//         "{\"x\":{\"y\":1,\"z\":1}}"
//     ]
// }
