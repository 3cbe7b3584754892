if true {a: 1} else {a: 2}

// == cue export ==
// error: else requires @experiment(try):
// kind: experiment
