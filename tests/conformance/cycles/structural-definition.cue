#L: {next: #L}
a: 1

// == cue export ==
// error: #L.next: structural cycle
// kind: structural
// path: #L.next
