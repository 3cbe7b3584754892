package policies

import "list"

// Refuses to delete or replace a resource of one of #types.
#KeepTypes: {
	_#Narrowed
	#types: [string, ...string]
	_each: {
		addr:     string
		type:     string
		action:   string
		destroys: bool
		if destroys && list.Contains(#types, type) {
			error("\(addr): \(action) of a \(type) is not allowed")
		}
	}
}

// Refuses to delete, replace, forget or move away a resource at one of
// #addresses, in which * stands for anything. An address covers its instances and
// all that is inside it, so "module.db" covers "module.db.aws_db_instance.main[0]".
#KeepAddresses: {
	_#Narrowed
	#addresses: [!="", ...!=""]
	_each: {
		addr:           string
		mode:           string
		action:         string
		destroys:       bool
		group?:         string
		previous_addr?: string
		let patterns = _#Patterns & {#globs: #addresses}
		let kept = "^\(patterns.#any)($|[.[])"

		// A dot in the name of a Kubernetes object leads to nothing inside it.
		if (destroys || mode == "managed" && action == "forget") && (addr =~ patterns.#whole || group == _|_ && addr =~ kept) {
			error("\(addr): \(action) of a kept address is not allowed")
		}
		if mode == "managed" && previous_addr != _|_ && previous_addr =~ kept {
			error("\(previous_addr): move of a kept address is not allowed")
		}
	}
}
