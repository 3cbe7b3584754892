import "encoding/json"

_a: {z: 1}
_a: {y: 1}
_same: _a
_twice: _a & _a
_other: _a & {}
out: [for v in [_same, _twice, _other] {json.Marshal(v)}]
listed: json.Marshal([for v in [_a] {v}])

// == cue export ==
// {
//     "out": [
//         "{\"z\":1,\"y\":1}",
//         "{\"z\":1,\"y\":1}",
//         "{\"y\":1,\"z\":1}"
//     ],
//     "listed": "[{\"y\":1,\"z\":1}]"
// }
