package kubernetes

import (
	"pravo.dev/policies"
	"pravo.dev/pravo"
)

no_node_ports: pravo.#Policy & {
	description: "Only the namespace edge opens ports on the nodes."
	rule: changes: [...policies.#Matching & {
		#match: {
			kinds: [{apiGroups: [""], kinds: ["Service"]}]
			excludedNamespaces: ["edge"]
		}
		#matches: bool
		if #matches {after: spec: type?: !="NodePort"}
	}]
}
