a: >{} & 1

// == cue export ==
// error: a: cannot use struct for bound >:
// kind: type
// path: a
