_d: *2 | int
a: (*1 | int) & (*_d | int)
b: (*1 | int) & (1 | _d)

// == cue export ==
// {
//     "a": 1,
//     "b": 1
// }
