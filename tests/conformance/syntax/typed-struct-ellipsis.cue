a: {...int}

// == cue export ==
// error: missing ',' in struct literal:
// kind: syntax
