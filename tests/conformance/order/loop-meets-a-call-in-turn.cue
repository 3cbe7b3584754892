import "encoding/json"

#C: {name: string, port: int}
out: [for name, _ in json.Unmarshal(#"{"port": 1, "name": "x"}"#) & #C {name}]
closed: [for name, _ in close({y: 1, x: 1}) & {x: 1} {name}]

// == cue export ==
// {
//     "out": [
//         "port",
//         "name"
//     ],
//     "closed": [
//         "x",
//         "y"
//     ]
// }
