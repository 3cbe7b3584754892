#Lid: {shut: bool}
#Jar: {lid: {#Lid}}
#Jar
lid: {shut: true, tint: 1}

// == cue export ==
// error: lid.tint: field not allowed:
// kind: closed
// path: lid.tint
