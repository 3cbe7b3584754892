nodes: {a: next: "b", b: next: "c"}
links: [for n in nodes {nodes[n.next].next}]

// == cue export ==
// error: links.1: undefined field: c:
// kind: member
// path: links.1
