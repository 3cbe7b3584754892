package policies

import "list"

import "regexp"

import "strings"

// #value is a list of the one Kubernetes object in #object, or is empty if there is
// none. #object is the before or after of a change of #type. For a
// kubernetes_manifest, the object is its manifest.
_#Objects: {
	#type:   string
	#object: _
	#value: [
		if #type =~ "^[A-Z]" {#object},
		if #type =~ "^kubernetes_manifest$" {#object.manifest},
	]
}

// The name, namespace, kind and metadata of the Kubernetes object behind a change
// of #type. #own has the change's own name and namespace, and #sides has its after
// and before. A string is empty if the change does not give it.
_#Identity: {
	#type:      string
	#own:       _
	#sides:     _
	#isRequest: bool
	let type = #type
	let isObject = type =~ "^[A-Z]"
	let isManifest = type =~ "^kubernetes_manifest$"
	let isProvided = type =~ "^kubernetes_" && !isManifest
	let sides = #sides

	// Of each side. A Scale does not have the labels of what it scales.
	#metadata: [
		for side in sides if isObject && type != "Scale" && side.metadata != _|_ {side.metadata},
		for side in sides if isManifest {side.manifest.metadata},
		for side in sides if isProvided && side.metadata[0] != _|_ {side.metadata[0]},
	]

	// The kind that a resource of the kubernetes provider makes, in lower case.
	#providedKind: [
		if isManifest for side in sides {strings.ToLower(side.manifest.kind)},
		if isProvided {regexp.ReplaceAll("^kubernetes_|_v[0-9][a-z0-9]*$|_", type, "")},
		"",
	][0]
	#name: [
		if isObject {#own.name},
		for own in #metadata if own.name != _|_ && own.name != null {own.name},
		if !isManifest && !isProvided {#own.name},
		"",
	][0]
	#isNamespace: type == "Namespace" || #providedKind == "namespace"

	// A Namespace counts as being in itself.
	#namespace: [
		if #isNamespace {#name},
		if isObject {#own.namespace},
		for own in #metadata if own.namespace != _|_ && own.namespace != null {own.namespace},
		"",
	][0]

	// A manifest of another kind may leave its namespace to kubectl.
	let clusterWide = [
		"apiservice", "certificatesigningrequest", "clusterrole", "clusterrolebinding", "csidriver", "csinode",
		"customresourcedefinition", "deviceclass", "flowschema", "ingressclass", "ipaddress",
		"mutatingwebhookconfiguration", "namespace", "node", "persistentvolume", "priorityclass",
		"prioritylevelconfiguration", "resourceslice", "runtimeclass", "servicecidr", "storageclass",
		"validatingadmissionpolicy", "validatingadmissionpolicybinding", "validatingwebhookconfiguration",
		"volumeattachment", "volumeattributesclass",
	]
	#isClusterWide: #isNamespace || #namespace == "" &&
		(#isRequest || list.Contains(clusterWide, strings.ToLower(type)) || list.Contains(clusterWide, #providedKind))
}
