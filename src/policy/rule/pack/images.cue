package policies

import "regexp"

import "strings"

// Refuses an image that is not under one of #hosts, such as
// "registry.example.com" or "ghcr.io/acme". A bare name is from "docker.io".
#AllowedRegistries: {
	_#Narrowed
	#hosts: [string, ...string]
	#exemptImages: [..._#ImageGlob]
	_each: {
		addr:   string
		type:   string
		writes: bool
		after:  _
		let allowed = "^(" + strings.Join([for host in #hosts {regexp.QuoteMeta(strings.TrimSuffix(host, "/"))}], "|") + ")/"
		let exempt = (_#ImagePattern & {#globs: #exemptImages}).#regexp
		if writes for image in (_#Images & {#type: type, #object: after}).#all {
			let qualified = [
				if image =~ "^(localhost|[^/]*[.:A-Z][^/]*)/" {image},
				if image =~ "/" {"docker.io/\(image)"},
				"docker.io/library/\(image)",
			][0]
			if image == "" {error("\(addr): a container has no image")}
			if image != "" && qualified !~ allowed && image !~ exempt {
				error("\(addr): the image \(image) is not from \(strings.Join(#hosts, " or "))")
			}
		}
	}
}

// Refuses an image with the tag latest, or with no tag, which means the same. An
// image with a digest passes, since the digest alone says what is pulled.
#NoLatestTag: {
	_#Narrowed
	#exemptImages: [..._#ImageGlob]
	_each: {
		addr:   string
		type:   string
		writes: bool
		after:  _
		let exempt = (_#ImagePattern & {#globs: #exemptImages}).#regexp
		if writes for image in (_#Images & {#type: type, #object: after}).#all
		if image !~ "@[a-z0-9]+:[0-9a-f]{32,}$" && image !~ exempt {
			if image == "" {error("\(addr): a container has no image")}
			if image =~ ":latest$" {error("\(addr): the image \(image) has the tag latest")}
			if image != "" && image !~ #"^[^@]*:\w[\w.-]*$"# {
				error("\(addr): the image \(image) has no tag, which means latest")
			}
		}
	}
}

// An image name as a manifest writes it, or a prefix of one followed by "*".
_#ImageGlob: =~"^([^*]+[*]?|[*])$"

// #regexp matches the images that match one of #globs. It never matches "", and
// with no globs it matches nothing.
_#ImagePattern: {
	#globs: [...string]
	let choices = [
		if len(#globs) == 0 {"$."},
		for glob in #globs {[
			if glob == "*" {"."},
			if strings.HasSuffix(glob, "*") {regexp.QuoteMeta(strings.TrimSuffix(glob, "*"))},
			regexp.QuoteMeta(glob) + "$",
		][0]},
	]
	#regexp: "^(" + strings.Join(choices, "|") + ")"
}

// #all lists the images that the containers and volumes of #object pull. A
// container with no image gives "", except in a custom resource, whose operator is
// expected to supply the image.
_#Images: {
	#type:   string
	#object: _
	let type = #type
	let object = #object
	let pods = _#Pods & {#type: type, #object: object}
	#all: [
		for pod in pods.#all for group in [pod.limited, pod.ephemeral] for container in group
		let hasImage = container.image != _|_ && container.image != null
		if hasImage || !pod.isCustom {[if hasImage {container.image}, ""][0]},
		for pod in pods.#plain if pod.spec.volumes[0] != _|_
		for volume in pod.spec.volumes if volume.image.reference != _|_ {volume.image.reference},
	]
}
