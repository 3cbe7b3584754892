a: "\(null)"

// == cue export ==
// error: a: invalid interpolation: cannot use null (type null) as type (bool|string|bytes|number):
// kind: type
// path: a
