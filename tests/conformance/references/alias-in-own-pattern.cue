n=[=~n]: "a"

// == cue export ==
// error: reference "n" in label expression refers to field against which it would be matched:
// kind: name
