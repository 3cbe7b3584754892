# The rules of deployments.cue, as far as a Deployment needs them.
package main

containers contains container if {
	input.kind == "Deployment"
	some key in ["initContainers", "containers"]
	some container in input.spec.template.spec[key]
}

deny contains sprintf("Deployment/%s/%s: %s", [input.metadata.namespace, input.metadata.name, fault]) if {
	some fault in faults
}

faults contains "an image is not pinned" if {
	some container in containers
	not is_pinned(container.image)
}

faults contains "an image is from another registry" if {
	some container in containers
	not startswith(container.image, "registry.example.com/")
}

faults contains sprintf("a %s limit is missing or too high", [resource]) if {
	some container in containers
	some resource, most in {"cpu": "2", "memory": "1Gi"}
	not is_within(container, resource, most)
}

is_pinned(image) if contains(image, "@sha256:")

is_pinned(image) if {
	regex.match(`^[^@]*:\w[\w.-]*$`, image)
	not endswith(image, ":latest")
}

is_within(container, resource, most) if {
	limit := units.parse(sprintf("%v", [container.resources.limits[resource]]))
	limit > 0
	limit <= units.parse(most)
}
