_r: first: {a: 1}
for k, _ in _r.first {_r: second: (k): 1}
_r: third: {}
out: [for name, _ in _r {name}]

// == cue export ==
// {
//     "out": [
//         "first",
//         "second",
//         "third"
//     ]
// }
