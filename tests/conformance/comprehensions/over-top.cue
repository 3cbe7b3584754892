_s: _
a: [for x in _s {x}]

// == cue export ==
// error: a: cannot range over _s (incomplete type _):
// kind: incomplete
// path: a
