let x = 1
a: 2

// == cue export ==
// error: unreferenced alias or let clause x:
// kind: unused
