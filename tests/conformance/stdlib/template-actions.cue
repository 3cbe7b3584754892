import "text/template"

_site: {
	name: "shop"
	zones: {west: 2, east: 1, North: 0}
	backends: [{host: "a", port: 80}, {host: "b", port: 443, tls: true}, {host: "c", port: 81}]
	none: []
	owner: null
	_hidden: 1
}
_cases: {
	nginx: """
		upstream {{.name}} {
		{{- range $i, $b := .backends}}
		  {{- if $b.tls}}{{continue}}{{end}}
		  server {{$b.host}}:{{$b.port}}{{if eq $i 0}} weight={{len $.backends}}{{end}};
		{{- else}} none
		{{- end}}
		}
		"""
	sorted:    "{{range $zone, $n := .zones}}{{$zone}}={{$n}} {{end}}"
	missing:   "{{.nope}} {{.nope.deeper}} {{.owner}} {{._hidden}} {{print .owner}} {{index .zones `x`}}"
	with:      "{{with .owner}}a{{else with .zones}}{{.west}}{{end}}{{range .none}}b{{else}}c{{end}}"
	variables: "{{$x := 1}}{{if true}}{{$x = 2}}{{$x := 3}}{{end}}{{$x}}{{range $i := 9}}{{if gt $i 2}}{{break}}{{end}}{{$i}}{{end}}"
	called:    "{{define `t`}}<{{.}}>{{end}}{{template `t` .name}}{{template `t`}}{{block `b` 1}}{{$}}{{end}}"
	recursive: "{{define `r`}}{{with .}}{{(index . 0).host}}{{template `r` slice . 1}}{{end}}{{end}}{{template `r` .backends}}"
	logic:     "{{or .nope .owner `default`}} {{and 0 (index .none 5)}} {{not .none}} {{eq .name `a` `shop`}} {{eq .nope 1}}"
	trimmed:   "a \n {{- /* gone */ -}} \t b {{-1}} {{2 -}} \n c"
	whole:     "{{.}}"
	escaped:   "{{html `<a b='c'>&`}} {{js `it's <b>=\u200b`}} {{urlquery `a b/é` 1}}"
}
for name, text in _cases {(name): template.Execute(text, _site)}
htmlEscape: template.HTMLEscape("\"<\u0000>\"")
jsEscape:   template.JSEscape("\\'\n\u00a0é")

// == cue export ==
// {
//     "nginx": "upstream shop {\n  server a:80 weight=3;\n  server c:81;\n}",
//     "sorted": "North=0 east=1 west=2 ",
//     "missing": "<no value> <no value> <no value> <no value> <nil> <no value>",
//     "with": "2c",
//     "variables": "2012",
//     "called": "<shop><<no value>>1",
//     "recursive": "abc",
//     "logic": "default 0 true true false",
//     "trimmed": "ab -1 2c",
//     "whole": "map[backends:[map[host:a port:80] map[host:b port:443 tls:true] map[host:c port:81]] name:shop none:[] owner:<nil> zones:map[North:0 east:1 west:2]]",
//     "escaped": "&lt;a b=&#39;c&#39;&gt;&amp; it\\'s \\u003Cb\\u003E\\u003D\\u200B a+b%2F%C3%A91",
//     "htmlEscape": "&#34;&lt;�&gt;&#34;",
//     "jsEscape": "\\\\\\'\\u000A\\u00A0é"
// }
