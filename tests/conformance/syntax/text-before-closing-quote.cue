a: """
  one"""

// == cue export ==
// error: a: invalid string: closing quote of multiline string must follow a newline:
// kind: syntax
