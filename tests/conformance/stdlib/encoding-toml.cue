import "encoding/toml"

written: toml.Marshal({
	title: "it's"
	path:  "C:\\dir"
	"a b": "line\n\u0001"
	gone:  null
	sizes: [1, 2.0, 1e-7, 1e22, 99999999999999999999]
	mixed: [1, {b: {c: 1}, a: null}, []]
	raw: 'ab'
	server: {tls: on: true, port: 1, routes: [{to: "x", match: exact: "/"}, {}]}
	empty: {}
})
read: toml.Unmarshal("""
	int = [0xff, 0o17, 0b11, +1_000, 99999999999999999999]
	float = [1.50, -2e3]
	text = ['C:\\dir', "\\u00e9", '''
	two
	lines''']
	when = [2024-02-29T12:00:00.50+01:00, 2024-02-29, 12:00:00]
	dotted."quoted key".x = {y = true}
	[[item]]
	[item.part]
	[[item]]
	_n = 1
	""")
nothing: toml.Unmarshal("# nothing")

// == cue export ==
// {
//     "written": "'a b' = \"line\\n\\u0001\"\nmixed = [1, {b = {c = 1}}, []]\npath = 'C:\\dir'\nraw = [97, 98]\nsizes = [1, 2.0, 0.0000001, 10000000000000000000000.0, '99999999999999999999']\ntitle = \"it's\"\n\n[empty]\n\n[server]\nport = 1\n\n[[server.routes]]\nto = 'x'\n\n[server.routes.match]\nexact = '/'\n\n[[server.routes]]\n\n[server.tls]\non = true\n",
//     "read": {
//         "int": [
//             255,
//             15,
//             3,
//             1000,
//             99999999999999999999
//         ],
//         "float": [
//             1.50,
//             -2E+3
//         ],
//         "text": [
//             "C:\\dir",
//             "é",
//             "two\nlines"
//         ],
//         "when": [
//             "2024-02-29T12:00:00.50+01:00",
//             "2024-02-29",
//             "12:00:00"
//         ],
//         "dotted": {
//             "quoted key": {
//                 "x": {
//                     "y": true
//                 }
//             }
//         },
//         "item": [
//             {
//                 "part": {}
//             },
//             {
//                 "_n": 1
//             }
//         ]
//     },
//     "nothing": {}
// }
