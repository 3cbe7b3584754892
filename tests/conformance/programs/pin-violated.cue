#P: {#Bucket: {acl: *"private" | "public"}}
p: #P & {#Bucket: acl: "private"}
b: p.#Bucket & {acl: "public"}

// == cue export ==
// error: b.acl: conflicting values "private" and "public":
// kind: conflict
// path: b.acl
