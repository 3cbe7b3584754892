package policies

import "encoding/json"

import "list"

// Refuses a container with no limit on cpu or memory, or one above #cpu or #memory,
// which are Kubernetes quantities such as "500m" and "1Gi". If one of the two is
// left out, it is not checked. A container whose image matches one of #exemptImages
// is not checked either.
#ContainerLimits: {
	_#Narrowed
	#cpu: *null | _#Limit
	#memory: [if #cpu != _|_ if #cpu == null {_#Limit}, *null | _#Limit][0]
	#exemptImages: [..._#ImageGlob]
	_each: {
		addr:   string
		type:   string
		writes: bool
		after:  _
		let exempt = (_#ImagePattern & {#globs: #exemptImages}).#regexp
		if writes for container in (#Containers & {#type: type, #object: after}).#limited {
			let isJudged = len(#exemptImages) == 0 || container.image == _|_ || container.image == null || container.image !~ exempt
			for resource, most in {cpu: #cpu, memory: #memory} if most != null {
				let who = (_#Named & {#container: container}).#text
				let given = [
					if container.resources.limits[resource] != _|_ && container.resources.limits[resource] != null {container.resources.limits[resource]},
					if container.resources[0].limits[resource] != _|_ {container.resources[0].limits[resource]},
					0,
				][0]
				let limit = (#Quantity & {#text: given}).#value

				// To Kubernetes a limit of zero is no limit.
				if limit <= 0 if isJudged {error("\(addr): \(who) has no \(resource) limit")}
				if limit > (#Quantity & {#text: most}).#value if isJudged {
					error("\(addr): the \(resource) limit of \(who) is \(given), above \(most)")
				}
			}
		}
	}
}

_#Limit: #Quantity.#text & (>=0 | !~"^-")

// Refuses a container that lacks one of #probes. Init and ephemeral containers
// need none.
#RequiredProbes: {
	_#Narrowed
	#probes: *["readinessProbe", "livenessProbe"] | [_#Probe, ..._#Probe]
	_each: {
		addr:     string
		type:     string
		action:   string
		writes:   bool
		audit:    bool
		request?: _
		after:    _

		// No update can give a running Pod a probe.
		let isPodUpdate = request != _|_ && type == "Pod" && action == "update" && !audit
		if writes && !isPodUpdate for pod in (_#PlainPods & {#type: type, #object: after}).#all
		if pod.spec.containers[0] != _|_ for container in pod.spec.containers for probe in #probes {
			let handlers = [
				for key in ["httpGet", "tcpSocket", "exec", "grpc"]
				if container[probe][key] != _|_ && container[probe][key] != null {key},
			]
			if len(handlers) == 0 {
				error("\(addr): \((_#Named & {#container: container}).#text) has no \(probe)")
			}
		}
	}
}

_#Probe: "readinessProbe" | "livenessProbe" | "startupProbe"

// Refuses an object whose spec.replicas is below #min or above #max, and a
// request to its scale subresource that would make it so.
#ReplicaLimits: {
	_#Narrowed
	#min: *0 | int & >=0
	#max: int & >=#min
	_matching: #scale: true
	_each: {
		addr:   string
		type:   string
		writes: bool
		after:  _
		let objects = (_#Objects & {#type: type, #object: after}).#value
		let replicated = ["Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"]
		let specs = [
			for object in objects if object.spec != _|_ {object.spec},
			if type =~ "^kubernetes_(deployment|stateful_set|replication_controller)(_v1)?$" for spec in after.spec {spec},
		]
		let counts = [
			for spec in specs if spec.replicas != _|_ && spec.replicas != null && spec.replicas != "" {spec.replicas},

			// The API server leaves out the zero of a Scale, and fills in the one of the others.
			if type == "Scale" {0},
			for object in objects if object.kind != _|_ && list.Contains(replicated, object.kind) {1},
			if len(objects) == 0 && len(specs) > 0 {1},
		]

		// The kubernetes provider has the number as a string.
		if writes if len(counts) > 0 let count = json.Unmarshal("\(counts[0])") {
			if count < #min {error("\(addr): replicas is \(count), below \(#min)")}
			if count > #max {error("\(addr): replicas is \(count), above \(#max)")}
		}
	}
}
