#A: {a?: int}
#B: {b?: int}
#C: {#B, y: {#A, c: 1}}
x: {#B, z: #C & {y: b: 1}}

// == cue export ==
// error: x.z.y.b: field not allowed:
// kind: closed
// path: x.z.y.b
