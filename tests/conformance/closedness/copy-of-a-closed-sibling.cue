#Pen: {ink: int}
#Desk: {pens: one: #Pen}
x: {
	#Desk & {pens: one: ink: 1}
	pens: two: pens.one & {cap: true}
}

// == cue export ==
// error: x.pens.two.cap: field not allowed:
// kind: closed
// path: x.pens.two.cap
