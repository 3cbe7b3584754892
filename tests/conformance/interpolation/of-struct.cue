a: "\({})"

// == cue export ==
// error: a: invalid interpolation: cannot use {} (type struct) as type (bool|string|bytes|number):
// kind: type
// path: a
