import "list"

x: list.UniqueItems() | [...string]
x: ["a"]

// == cue export ==
// {
//     "x": [
//         "a"
//     ]
// }
