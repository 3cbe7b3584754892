_more: k: {b: 1}
_x: {[string]: {z: 1}} & _more & {k: {}}
out: [for name, _ in _x.k {name}]

// == cue export ==
// {
//     "out": [
//         "z",
//         "b"
//     ]
// }
