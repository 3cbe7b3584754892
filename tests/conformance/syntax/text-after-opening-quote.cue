a: """one
"""

// == cue export ==
// error: expected newline after multiline quote """:
// kind: syntax
