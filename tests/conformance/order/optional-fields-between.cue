import "encoding/json"

#S: {z?: int, unused?: int, a?: int}
out: json.Marshal({a: 1} & #S & {z: 2})

// == cue export ==
// {
//     "out": "{\"z\":2,\"a\":1}"
// }
