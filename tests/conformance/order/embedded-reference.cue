import "encoding/json"

_tail: {c: 1}
_a: {s: 1, _tail}
_b: {_tail}
_b: {b: 1} & {a: 1}
out: [json.Marshal(_a), json.Marshal(_b)]

// == cue export ==
// {
//     "out": [
//         "{\"c\":1,\"s\":1}",
//         "{\"a\":1,\"b\":1,\"c\":1}"
//     ]
// }
