// Common rules. Use one as `rule: policies.#KeepTypes & {#types: ["local_file"]}`.
// Its body is copied into the signed version, so a newer pack changes nothing
// until the next apply.
package policies

import (
	"list"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Refuses to write a resource whose tags lack one of #keys. Types that have no
// tags pass.
#RequiredTags: {
	#keys: *["owner"] | [string, ...string]
	changes: [...{
		addr:   string
		writes: bool
		after:  _
		if writes {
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
	}]
}

// Refuses to delete or replace a resource of one of #types.
#KeepTypes: {
	#types: [string, ...string]
	changes: [...{
		addr:     string
		type:     string
		action:   string
		destroys: bool
		if destroys && list.Contains(#types, type) {
			error("\(addr): \(action) of a \(type) is not allowed")
		}
	}]
}

// Refuses a container whose image is not under one of #hosts, such as
// "registry.example.com" or "ghcr.io/acme". A bare name is from "docker.io".
#AllowedRegistries: {
	#hosts: [string, ...string]
	changes: [...{
		addr:   string
		type:   string
		writes: bool
		after:  _
		if writes for container in (#Containers & {#type: type, #object: after}).#all {
			let image = container.image
			let qualified = [
				if image =~ "^(localhost|[^/]*[.:A-Z][^/]*)/" {image},
				if image =~ "/" {"docker.io/\(image)"},
				"docker.io/library/\(image)",
			][0]
			let allowed = [for host in #hosts if strings.HasPrefix(qualified, strings.TrimSuffix(host, "/")+"/") {host}]
			if len(allowed) == 0 {
				error("\(addr): the image \(image) is not from \(strings.Join(#hosts, " or "))")
			}
		}
	}]
}

// Refuses a container with no limit on cpu or memory, or one above #cpu or
// #memory, which are Kubernetes quantities such as "500m" and "1Gi".
#ContainerLimits: {
	#cpu:    #Quantity.#text
	#memory: #Quantity.#text
	changes: [...{
		addr:   string
		type:   string
		writes: bool
		after:  _
		if writes for container in (#Containers & {#type: type, #object: after}).#limited {
			for resource, most in {cpu: #cpu, memory: #memory} {
				let limits = [
					if container.resources.limits[resource] != _|_ {container.resources.limits[resource]},
					if container.resources[0].limits[resource] != _|_ {container.resources[0].limits[resource]},
					0,
				]
				let limit = (#Quantity & {#text: limits[0]}).#value

				// To Kubernetes a limit of zero is no limit.
				if limit == 0 {
					error("\(addr): the container \(container.name) has no \(resource) limit")
				}
				if limit > (#Quantity & {#text: most}).#value {
					error("\(addr): the \(resource) limit of the container \(container.name) is \(limits[0]), above \(most)")
				}
			}
		}
	}]
}

// Refuses changes except on #days, from the hour #from up to the hour #until, UTC.
#ChangeWindow: {
	#days: *["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"] | [...=~"^(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day$"]
	#from:  *8 | int & >=0 & <24
	#until: *17 | int & >0 & <=24
	now:    string
	let day = time.FormatString("Monday", now)
	let hour = time.Split(now).hour
	changes: [...{
		addr:     string
		action:   string
		writes:   bool
		destroys: bool
		audit:    bool
		if (writes || destroys) && !audit if !list.Contains(#days, day) || hour < #from || hour >= #until {
			error("\(addr): \(action) outside the change window, \(day) \(time.FormatString("15:04", now)) UTC")
		}
	}]
}

// Refuses changes from #from up to #until, both like "2027-03-01T09:00:00Z".
#Freeze: {
	#from:  time.Time & =~"^[-0-9]{10}T[:0-9]{8}Z$"
	#until: time.Time & =~"^[-0-9]{10}T[:0-9]{8}Z$" & >#from
	now:    string
	changes: [...{
		addr:     string
		action:   string
		writes:   bool
		destroys: bool
		audit:    bool
		if (writes || destroys) && !audit && now >= #from && now < #until {
			error("\(addr): \(action) during the freeze from \(#from) to \(#until)")
		}
	}]
}

// The containers of #object, the after of a change of #type: a Kubernetes
// object, or a workload of the kubernetes provider. #limited leaves out
// ephemeral containers, which cannot have limits.
#Containers: {
	#type:   string
	#object: _
	let objects = [
		if #type =~ "^[A-Z]" {#object},
		if #type == "kubernetes_manifest" {#object.manifest},
	]
	let templates = [
		if #type =~ "^kubernetes_(deployment|daemon_?set|stateful_set|job|replication_controller)(_v1)?$" for spec in #object.spec for template in spec.template {template},
		if #type =~ "^kubernetes_cron_job(_v1)?$" for spec in #object.spec for job in spec.job_template for inner in job.spec for template in inner.template {template},
		if #type =~ "^kubernetes_pod(_v1)?$" {#object},
	]
	let pods = [
		for object in objects if object.spec != _|_ {object.spec},
		for object in objects if object.template.spec != _|_ {object.template.spec},
		for object in objects if object.spec.template.spec != _|_ {object.spec.template.spec},
		for object in objects if object.spec.jobTemplate.spec.template.spec != _|_ {object.spec.jobTemplate.spec.template.spec},
		for template in templates for spec in template.spec {spec},
	]
	let groups = ["initContainers", "containers", "init_container", "container"]
	#limited: [for pod in pods for group in groups if pod[group] != _|_ && pod[group] != null for container in pod[group] {container}]
	#all: [
		for container in #limited {container},
		for pod in pods if pod.ephemeralContainers != _|_ && pod.ephemeralContainers != null for container in pod.ephemeralContainers {container},
	]
}

// The #value of a Kubernetes quantity.
#Quantity: {
	let form = "^((?:[0-9]+[.]?[0-9]*|[.][0-9]+)(?:[eE][-+]?[0-9]+)?)(|[numkMGTPE]|[KMGTPE]i)$"
	let scale = {"": 1, n: 1e-9, u: 1e-6, m: 1e-3, k: 1K, M: 1e6, G: 1e9, T: 1e12, P: 1e15, E: 1e18, Ki: 1024, Mi: 1024Ki, Gi: 1024Mi, Ti: 1024Gi, Pi: 1024Ti, Ei: 1024Pi}
	let parts = regexp.FindSubmatch(form, "\(#text)")
	#text:  >=0 | =~form
	#value: strconv.ParseFloat(parts[1], 64) * scale[parts[2]]
}
