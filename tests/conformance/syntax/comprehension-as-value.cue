a: if true {1}

// == cue export ==
// error: missing ',' in struct literal:
// kind: syntax
