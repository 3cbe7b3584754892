tags: [...string] @json(t)
owner: string @json(o)
id: int @json(i)
either: {} | null @json(e)
longerName: 1 @json(l)
one: {X} // embedded
b: 2 // number
row: {x: 1, y: 2
	width: 3, kinds: []
	z: 4
}
list: [{
	selector:
		labels:
			app: "a"
}]
