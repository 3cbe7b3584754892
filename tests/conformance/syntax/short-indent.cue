a: """
  one
 two
  """

// == cue export ==
// error: a: invalid string: invalid string: invalid whitespace:
// kind: syntax
