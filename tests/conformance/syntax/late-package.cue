a: 1
package p

// == cue export ==
// error: expected label or ':', found 'IDENT' p:
// kind: syntax
