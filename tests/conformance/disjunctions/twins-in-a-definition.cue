#X: {c: matchIf({t!: "x", ...}, {v!: int, ...}, _) | {t?: string, v?: _}}
x: #X & {c: {v: 1, t: "x"}}

// == cue export ==
// {
//     "x": {
//         "c": {
//             "v": 1,
//             "t": "x"
//         }
//     }
// }
