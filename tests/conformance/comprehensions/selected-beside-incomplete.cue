y: _w.z
_n: int
_w: {x: *1 | int, z: 3, if _n > 0 {x: 2}}

// == cue export ==
// {
//     "y": 3
// }
