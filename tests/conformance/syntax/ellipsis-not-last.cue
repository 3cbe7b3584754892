a: [..., 1]

// == cue export ==
// error: expected ']', found 'INT' 1:
// kind: syntax
