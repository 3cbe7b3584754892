import "text/template"

_values: {i: -42, f: 1234567.5, whole: 2.0, small: 0.00001, big: 18446744073709551616, s: "héllo", b: 'hi', l: [1, "a", null]}
_cases: {
	plain:   "{{.i}} {{.f}} {{.whole}} {{.small}} {{.big}} {{.b}} {{.l}} {{1e6}} {{'a'}}"
	ints:    "{{printf `%d|%6d|%-6d|%06d|%.4d|%x|%#x|%b` .i .i .i .i .i 255 255 5}} {{printf `%+d %c %q %U %x` 1 233 233 233 .big}}"
	floats:  "{{printf `%f|%.2f|%12.1f|%e|%g|%08.3f|%+v` .f .f .f .f .f .whole .whole}}"
	strings: "{{printf `%s|%8s|%-8s|%.2s|%q|%+q|%x|% X|%s` .s .s .s .s .s .s .s .b .b}}"
	types:   "{{printf `%T %T %T %T %#v %q` .i 1 .f .l .l .l}}"
	chosen:  "{{printf `%[2]s %[1]d %s` 1 `a` 3}} {{printf `%*d|%.*f` 4 1 1 .f}}"
	faults:  "{{printf `%d %s %f` .s .i}} {{printf `%d%%` 1 2}} {{printf `%[3]d %` 1}} {{printf `%s` .nope}}"
	print:   "{{print 1 2 `a` 3}}{{println `a` `b`}}"
}
for name, text in _cases {(name): template.Execute(text, _values)}

// == cue export ==
// {
//     "plain": "-42 1.2345675e+06 2 1e-05 18446744073709551616 [104 105] [1 a <nil>] 1e+06 97",
//     "ints": "-42|   -42|-42   |-00042|-0042|ff|0xff|101 +1 é 'é' U+00E9 10000000000000000",
//     "floats": "1234567.500000|1234567.50|   1234567.5|1.234568e+06|1.2345675e+06|0002.000|2",
//     "strings": "héllo|   héllo|héllo   |hé|\"héllo\"|\"h\\u00e9llo\"|68c3a96c6c6f|68 69|hi",
//     "types": "int64 int float64 []interface {} []interface {}{1, \"a\", interface {}(nil)} ['\\x01' \"a\" <nil>]",
//     "chosen": "a 1 a    1|1234567.5",
//     "faults": "%!d(string=héllo) %!s(int64=-42) %!f(MISSING) 1%%!(EXTRA int=2) %!d(BADINDEX) %!(NOVERB) %!s(<nil>)",
//     "print": "1 2a3a b\n"
// }
