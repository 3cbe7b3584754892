package policies

// #all lists the pods of #object, with Kubernetes' own field names. The kubernetes
// provider uses other names and wraps each struct in a list, so its pods are
// converted. Only the fields that the pack reads are kept.
_#PlainPods: {
	#type:   string
	#object: _
	let type = #type
	let object = #object
	let pods = _#Pods & {#type: type, #object: object}
	#all: [for pod in pods.#plain {pod}, for pod in pods.#blocks {(_#PodBlock & {#pod: pod}).#value}]
}

_#PodBlock: {
	#pod: _
	let given = #pod.spec
	let sources = {host_path: "hostPath", config_map: "configMap", downward_api: "downwardAPI", empty_dir: "emptyDir", persistent_volume_claim: "persistentVolumeClaim"}
	#value: {
		annotations: #pod.annotations
		limited: [for block in #pod.limited {(_#ContainerBlock & {#block: block}).#value}]
		ephemeral: []
		spec: {
			containers: [if given.container[0] != _|_ for block in given.container {(_#ContainerBlock & {#block: block}).#value}]
			for key, ours in {host_network: "hostNetwork", host_pid: "hostPID", host_ipc: "hostIPC"}
			if given[key] != _|_ {(ours): given[key]}
			if given.os[0] != _|_ {os: given.os[0]}
			if given.security_context[0] != _|_ {
				securityContext: (_#ContextBlock & {#block: given.security_context[0]}).#value
			}
			volumes: [if given.volume[0] != _|_ for volume in given.volume {
				name: volume.name
				for key, source in volume if source[0] != _|_ {([if sources[key] != _|_ {sources[key]}, key][0]): true}
			}]
		}
	}
}

_#ContainerBlock: {
	#block: _
	let block = #block
	#value: {
		if block.name != _|_ {name: block.name}
		ports: [if block.port[0] != _|_ for port in block.port if port.host_port != _|_ {hostPort: port.host_port}]
		if block.security_context[0] != _|_ {
			securityContext: (_#ContextBlock & {#block: block.security_context[0]}).#value
		}
		for key, ours in {liveness_probe: "livenessProbe", readiness_probe: "readinessProbe", startup_probe: "startupProbe"}
		if block[key][0] != _|_ {(ours): (_#HandlerBlock & {#block: block[key][0]}).#value}
		for key, ours in {post_start: "postStart", pre_stop: "preStop"}
		if block.lifecycle[0][key][0] != _|_ {lifecycle: (ours): (_#HandlerBlock & {#block: block.lifecycle[0][key][0]}).#value}
	}
}

_#HandlerBlock: {
	#block: _
	#value: {
		for key, ours in {http_get: "httpGet", tcp_socket: "tcpSocket", exec: "exec", grpc: "grpc"}
		if #block[key][0] != _|_ {(ours): #block[key][0]}
	}
}

_#ContextBlock: {
	#block: _
	#value: {
		for key, ours in {privileged: "privileged", allow_privilege_escalation: "allowPrivilegeEscalation", run_as_user: "runAsUser", sysctl: "sysctls"}
		if #block[key] != _|_ {(ours): #block[key]}
		for key, ours in {capabilities: "capabilities", se_linux_options: "seLinuxOptions", seccomp_profile: "seccompProfile"}
		if #block[key][0] != _|_ {(ours): #block[key][0]}
		if #block.windows_options[0].host_process != _|_ {windowsOptions: hostProcess: #block.windows_options[0].host_process}

		// The provider sends false if the block leaves this out.
		runAsNonRoot: #block.run_as_non_root != _|_ && #block.run_as_non_root == true
	}
}
