a: 0755

// == cue export ==
// error: illegal integer number:
// kind: syntax
