package kubernetes

import (
	"pravo.dev/policies"
	"pravo.dev/pravo"
)

allowed_registries: pravo.#Policy & {
	description: "Images come from our own registries."
	rule: policies.#AllowedRegistries & {#hosts: ["registry.example.com", "ghcr.io/example"]}
}

no_privileged: pravo.#Policy & {
	description: "No container is privileged, init and ephemeral containers included."
	rule: changes: [...{
		addr:   string
		type:   string
		writes: bool
		after:  _
		if writes for container in (policies.#Containers & {#type: type, #object: after}).#all {
			if container.securityContext.privileged != _|_ && container.securityContext.privileged == true {
				error("\(addr): the container \(container.name) is privileged")
			}
		}
	}]
	waivers: [{addr: "*/kube-system/*", until: "never", reason: "node agents need the host"}]
}

container_limits: pravo.#Policy & {
	description: "Containers have limits of at most two cores and 4 GiB. Still being rolled out."
	level:       "warn"
	rule: policies.#ContainerLimits & {#cpu: "2", #memory: "4Gi"}
}

replica_limits: pravo.#Policy & {
	description: "Production runs two to twenty replicas, however it is scaled."
	rule: policies.#ReplicaLimits & {#min: 2, #max: 20, #match: namespaces: ["*-prod"]}
}

pod_security: pravo.#Policy & {
	description: "Pods outside the cluster's own namespaces meet the restricted standard."
	rule: policies.#PodSecurity & {#level: "restricted", #match: excludedNamespaces: ["kube-*"]}
}
