changes: [...{action: string, if action == "delete" {error("no deletes")}}]
changes: [{action: "create"}, {action: "delete"}]

// == cue export ==
// error: changes.1: no deletes:
// kind: raised
// path: changes.1
