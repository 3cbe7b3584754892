a: [{
	b: {
		c: {
			d: {
				e: {
					moved: """
 text
 """
					f: [
						'''
 left
 ''',
					]
				}
			}
		}
	}
}]
