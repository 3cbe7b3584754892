[a, b]: 1

// == cue export ==
// error: square bracket must have exactly one element:
// kind: syntax
