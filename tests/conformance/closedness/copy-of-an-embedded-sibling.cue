#Pen: {ink: int}
#Desk: {pens: [string]: #Pen}
x: {
	#Desk & {pens: one: ink: 1}
	pens: two: pens.one & {cap: true}
}

// == cue export ==
// {
//     "x": {
//         "pens": {
//             "one": {
//                 "ink": 1
//             },
//             "two": {
//                 "ink": 1,
//                 "cap": true
//             }
//         }
//     }
// }
