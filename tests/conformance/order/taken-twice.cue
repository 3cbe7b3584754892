import "encoding/json"

_w: {w: 1}
_x: _w
_x: {b: 1, _w}
out: json.Marshal(_x)

// == cue export ==
// {
//     "out": "{\"w\":1,\"b\":1}"
// }
