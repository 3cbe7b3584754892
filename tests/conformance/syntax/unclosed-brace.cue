a: {b: 1

// == cue export ==
// error: expected '}', found 'EOF':
// kind: syntax
