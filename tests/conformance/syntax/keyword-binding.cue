let if = 1
a: if

// == cue export ==
// error: expected label or ':', found 'if':
// kind: syntax
