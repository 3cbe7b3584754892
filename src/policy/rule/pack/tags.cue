package policies

import "list"

// Refuses to write a resource whose tags lack one of #keys. Types that have no
// tags pass.
#RequiredTags: {
	_#Narrowed
	#keys: *["owner"] | [string, ...string]
	_each: {
		addr:     string
		writes:   bool
		request?: _
		after:    _

		// These requests carry an object of their own kind, which is never stored.
		let isPassing = request != _|_ && list.Contains(["scale", "eviction", "binding", "token"], request.subresource)
		if writes && !isPassing {
			let all = after.tags_all != _|_
			let tags = !all && after.tags != _|_
			let labels = !all && !tags && after.labels != _|_
			let object = !all && !tags && !labels && after.apiVersion != _|_
			let found = [
				if all {after.tags_all},
				if tags {after.tags},
				if labels {after.labels},
				if object && after.metadata.labels != _|_ {after.metadata.labels},
				if object && after.metadata.labels == _|_ {null},
			]
			for given in found for key in #keys {
				if given[key] == _|_ || given[key] == null || given[key] == "" {
					error("\(addr): the tag \(key) is missing or empty")
				}
			}
		}
	}
}
