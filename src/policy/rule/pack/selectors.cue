package policies

import "list"

// A Kubernetes label selector.
_#Selector: {
	matchLabels?: [string]: string
	matchExpressions?: [...{
		key!:      string
		operator!: "In" | "NotIn" | "Exists" | "DoesNotExist"
		values?: [...string]
		if operator == "In" || operator == "NotIn" {values!: [_, ...]}
		if operator == "Exists" || operator == "DoesNotExist" {values?: []}
	}]
}

// #value says whether the labels in #from, which may have none, meet #selector.
_#Selects: {
	#selector: _
	#from:     _
	let terms = [
		if #selector.matchLabels != _|_ for label, value in #selector.matchLabels {
			{key: label, operator: "In", values: [value]}
		},
		if #selector.matchExpressions != _|_ for term in #selector.matchExpressions {term},
	]
	#value: len([
		for term in terms
		let isWanted = term.operator == "In" || term.operator == "Exists"
		let isAnyValue = term.operator == "Exists" || term.operator == "DoesNotExist"
		if isWanted != (#from.labels[term.key] != _|_ && (isAnyValue || list.Contains(term.values, #from.labels[term.key]))) {term.key},
	]) == 0
}

// #value is a namespace's labels, plus the label with its name. The API server adds
// that one to every namespace, but manifests lack it.
_#NamespaceLabels: {
	#name:     string
	#metadata: _
	let own = "kubernetes.io/metadata.name"
	#value: {
		(own): #name
		if #metadata.labels != _|_ && #metadata.labels != null
		for key, value in #metadata.labels if key != own {(key): value}
	}
}
