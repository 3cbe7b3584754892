#F: {a?: int}
#A: {f: #F}
_x: {#A}
y: {_x.f, b: 1}

// == cue export ==
// {
//     "y": {
//         "b": 1
//     }
// }
