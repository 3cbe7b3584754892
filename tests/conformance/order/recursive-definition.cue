import "encoding/json"

#Tree: [Name=string]: #Node & {name: Name}
#Node: {about: string, name: string, below?: #Tree}
out: json.Marshal(#Tree & {a: {about: "d", below: b: about: "e"}})

// == cue export ==
// {
//     "out": "{\"a\":{\"about\":\"d\",\"name\":\"a\",\"below\":{\"b\":{\"name\":\"b\",\"about\":\"e\"}}}}"
// }
