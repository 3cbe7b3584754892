a: "\([1])"

// == cue export ==
// error: a: invalid interpolation: cannot use [1] (type list) as type (bool|string|bytes|number):
// kind: type
// path: a
