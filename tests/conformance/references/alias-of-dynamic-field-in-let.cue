let port = n + 1
n=("a" + "b"): 1
next: port

// == cue export ==
// {
//     "ab": 1,
//     "next": 2
// }
