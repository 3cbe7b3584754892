_jobs: {}
for x in ["a", "b"] {_jobs: "build-\(x)": 1, _jobs: "test-\(x)": 1}
out: [for name, _ in _jobs {name}]

// == cue export ==
// {
//     "out": [
//         "build-a",
//         "build-b",
//         "test-a",
//         "test-b"
//     ]
// }
