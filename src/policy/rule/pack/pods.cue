package policies

import "list"

// #all lists the containers of #object, which is the after of a change of #type.
// That may be a Kubernetes object of any kind, or a workload of the kubernetes
// provider. #limited leaves out ephemeral containers, which cannot have limits.
#Containers: {
	#type:   string
	#object: _
	let type = #type
	let object = #object
	let pods = (_#Pods & {#type: type, #object: object}).#all
	#limited: [for pod in pods for container in pod.limited {container}]
	#all: [for pod in pods for group in [pod.limited, pod.ephemeral] for container in group {container}]
}

// #all lists the pods that #object describes. Those in #plain use Kubernetes' field
// names, and those in #blocks use the kubernetes provider's. Each has its spec, its
// annotations, its ephemeral containers, and its other containers in limited.
_#Pods: {
	#type:   string
	#object: _
	let type = #type
	let side = #object
	let objects = (_#Objects & {#type: type, #object: side}).#value
	let builtIn = "^(v1$|(apps|batch|autoscaling|policy|extensions)/|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|flowcontrol[.]apiserver|networking|node|rbac[.]authorization|resource|scheduling|storage)[.]k8s[.]io/)"
	let templates = [
		for object in objects if object.apiVersion != _|_ && object.apiVersion =~ builtIn {
			[
				if object.spec.template.spec != _|_ {object.spec.template},
				if object.spec.jobTemplate.spec.template.spec != _|_ {object.spec.jobTemplate.spec.template},
				if object.template.spec != _|_ {object.template},
				object,
			][0]
		},
	]
	let blocks = [
		if type =~ "^kubernetes_(deployment|daemon_?set|stateful_set|job|replication_controller)(_v1)?$" for spec in side.spec for template in spec.template {template},
		if type =~ "^kubernetes_cron_job(_v1)?$" for spec in side.spec for job in spec.job_template for inner in job.spec for template in inner.template {template},
		if type =~ "^kubernetes_pod(_v1)?$" {side},
	]
	#all: [for group in [#plain, #blocks] for pod in group {pod}]
	#plain: [
		for template in templates let own = template.spec
		if own.containers != _|_ || own.initContainers != _|_ || own.ephemeralContainers != _|_ {
			isCustom: false
			spec:     own
			annotations: [if template.metadata.annotations != _|_ {template.metadata.annotations}, null][0]
			limited: [for key in ["initContainers", "containers"] if own[key] != _|_ && own[key] != null for container in own[key] {container}]
			ephemeral: [if own.ephemeralContainers != _|_ && own.ephemeralContainers != null for container in own.ephemeralContainers {container}]
		},
		for object in objects if object.apiVersion == _|_ || object.apiVersion !~ builtIn
		for pod in (_#CustomPods & {#object: object}).#all {pod},
	]
	#blocks: [
		for template in blocks for own in template.spec {
			isCustom: false
			spec:     own
			annotations: [if template.metadata[0].annotations != _|_ {template.metadata[0].annotations}, null][0]
			limited: [for key in ["init_container", "container"] if own[key] != _|_ && own[key] != null for container in own[key] {container}]
			ephemeral: []
		},
	]
}

// In a custom resource, a pod is any struct outside the status that holds
// containers: those under a Pod's own keys, a "container" with an image, and the
// elements with an image of any other list, such as the steps of a task. CUE has
// no recursion, so the search goes down one level at a time.
_#CustomPods: {
	#object: _
	let deepest = 32
	#levels: [
		[{
			node: {for key, value in #object if key != "metadata" && key != "status" {(key): value}}
			holder: null
		}],
		for depth in list.Range(0, deepest, 1) {[
			for above in #levels[depth] for child in above.node
			if child[0] != _|_ || (child & {...}) != _|_ {node: child, holder: above.node},
		]},
	]
	#all: [
		if len(#levels[deepest]) > 0 {error("containers are sought \(deepest) levels deep, and this object is deeper")},
		for level in #levels for place in level let own = place.node if own[0] == _|_
		let listed = [
			for key, group in own if key != "ephemeralContainers" && group[0] != _|_
			for container in group if (container & {...}) != _|_
			if key == "containers" || key == "initContainers" || container.image != _|_ && (container.image & string) != _|_ {container},
			if own.container.image != _|_ && (own.container.image & string) != _|_ {own.container},
		]
		if len(listed) > 0 || own.ephemeralContainers[0] != _|_ {
			isCustom: true
			spec:     own
			annotations: [if place.holder.metadata.annotations != _|_ {place.holder.metadata.annotations}, null][0]
			limited: listed
			ephemeral: [if own.ephemeralContainers[0] != _|_ for container in own.ephemeralContainers {container}]
		},
	]
}

// #text names #container in a finding. In a custom resource it may have no name.
_#Named: {
	#container: _
	#text: [if #container.name != _|_ && #container.name != null {"the container \(#container.name)"}, "a container"][0]
}
