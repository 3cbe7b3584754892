package policies

// Refuses to write an Ingress with a host that another Ingress in resources already
// has. Duplicates among Ingresses that the plan does not write are ignored.
#UniqueIngressHosts: {
	_#Narrowed
	resources: [...]
	let users = {
		for resource in resources
		for host in (_#IngressHosts & {#type: resource.type, #object: resource.values}).#all {
			(host): (resource.addr): true
		}
	}

	// Listed once for each host, since a search at each finding would be quadratic.
	let listed = {for host, all in users {(host): [for addr, _ in all {addr}]}}
	_each: {
		addr:   string
		type:   string
		writes: bool
		after:  _
		if writes for host, _ in {for host in (_#IngressHosts & {#type: type, #object: after}).#all {(host): true}}
		if users[host] != _|_ && (len(users[host]) > 1 || users[host][addr] == _|_) {
			let other = [if listed[host][0] != addr {listed[host][0]}, if listed[host][0] == addr {listed[host][1]}][0]
			error("\(addr): the host \(host) is also in \(other)")
		}
	}
}

_#IngressHosts: {
	#type:   string
	#object: _
	let rules = [
		if #type == "Ingress" if #object.spec.rules[0] != _|_ for rule in #object.spec.rules {rule},
		if #type =~ "^kubernetes_manifest$" if #object.manifest.kind == "Ingress" && #object.manifest.spec.rules[0] != _|_
		for rule in #object.manifest.spec.rules {rule},
		if #type =~ "^kubernetes_ingress(_v1)?$" for spec in #object.spec if spec.rule[0] != _|_ for rule in spec.rule {rule},
	]
	#all: [for rule in rules if rule.host != _|_ && rule.host != null && rule.host != "" {rule.host}]
}
