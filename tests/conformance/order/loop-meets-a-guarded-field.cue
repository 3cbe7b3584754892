_env: port: 1
if true {_env: debug: 1}
_env: zone: 1
out: [for name, _ in _env {name}]

// == cue export ==
// {
//     "out": [
//         "port",
//         "debug",
//         "zone"
//     ]
// }
