_x: (*{z: 1} | null) & (*{y: 1} | null) & {for k in ["m"] {(k): 1}}
out: [for name, _ in _x {name}]

// == cue export ==
// {
//     "out": [
//         "m",
//         "z",
//         "y"
//     ]
// }
