package policies

import "list"

import "strings"

// Refuses a Pod, or a template for one, that breaks the Pod Security Standard
// #level as Kubernetes 1.34 enforces it. A finding ends with the control's name.
#PodSecurity: {
	_#Narrowed
	#level: "baseline" | "restricted"
	_each: {
		addr:     string
		type:     string
		action:   string
		writes:   bool
		audit:    bool
		request?: _
		before:   _
		after:    _

		// An update can mend nothing in a running Pod, so like Kubernetes this
		// judges only one that changes an image or adds a container.
		let images = {
			for name, side in {old: before, new: after} {
				(name): [for container in (#Containers & {#type: type, #object: side}).#all {container.image}]
			}
		}
		let isPodUpdate = request != _|_ && type == "Pod" && action == "update" && !audit
		if writes if len([if isPodUpdate if images.old == images.new {true}]) == 0
		for pod in (_#PlainPods & {#type: type, #object: after}).#all {
			for fault in (_#Baseline & {#pod: pod}).#faults {error("\(addr): \(fault)")}
			if #level == "restricted" for fault in (_#Restricted & {#pod: pod}).#faults {error("\(addr): \(fault)")}
		}
	}
}

// #contexts lists the security contexts of #pod and of its #containers. The owner
// of each is its container, or null for the pod itself.
_#Contexts: {
	#pod: _
	#containers: [for group in [#pod.limited, #pod.ephemeral] for container in group {container}]
	#contexts: [
		if #pod.spec.securityContext != _|_ {owner: null, of: #pod.spec.securityContext},
		for container in #containers if container.securityContext != _|_ {owner: container, of: container.securityContext},
	]
}

_#Baseline: {
	#pod: _
	let pod = #pod
	let parts = _#Contexts & {#pod: pod}
	let unset = [null, false, "", 0]
	let capabilities = [
		"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD",
		"NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
	]
	let sysctls = [
		"kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ip_local_reserved_ports",
		"net.ipv4.ip_unprivileged_port_start", "net.ipv4.ping_group_range", "net.ipv4.tcp_fin_timeout",
		"net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes", "net.ipv4.tcp_keepalive_time",
		"net.ipv4.tcp_rmem", "net.ipv4.tcp_syncookies", "net.ipv4.tcp_wmem",
	]
	let prefix = "container.apparmor.security.beta.kubernetes.io/"
	let profiles = [null, "RuntimeDefault", "Localhost"]
	let options = [
		{key: "windowsOptions", field: "hostProcess", control: "HostProcess", allowed: unset},
		{key: "appArmorProfile", field: "type", control: "AppArmor", allowed: profiles},
		{key: "seccompProfile", field: "type", control: "Seccomp", allowed: profiles},
		{key: "seLinuxOptions", field: "user", control: "SELinux", allowed: unset},
		{key: "seLinuxOptions", field: "role", control: "SELinux", allowed: unset},
		{key: "seLinuxOptions", field: "type", control: "SELinux", allowed: [null, "", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"]},
	]
	let ofContainers = [
		for container in parts.#containers let who = (_#Named & {#container: container}).#text
		let context = container.securityContext
		for faults in [[
			if context.privileged != _|_ && !list.Contains(unset, context.privileged) {
				"\(who) is privileged (baseline: Privileged Containers)"
			},
			if context.procMount != _|_ && !list.Contains([null, "Default"], context.procMount) {
				"\(who) has the procMount \(context.procMount) (baseline: /proc Mount Type)"
			},
			if context.capabilities.add[0] != _|_ for name in context.capabilities.add if !list.Contains(capabilities, name) {
				"\(who) adds the capability \(name) (baseline: Capabilities)"
			},
			if container.ports[0] != _|_ for port in container.ports if port.hostPort != _|_ && !list.Contains(unset, port.hostPort) {
				"\(who) uses the host port \(port.hostPort) (baseline: Host Ports)"
			},
			for key in ["livenessProbe", "readinessProbe", "startupProbe"] if container[key] != _|_
			for way in ["httpGet", "tcpSocket"] let host = container[key][way].host
			if host != _|_ && !list.Contains(unset, host) {
				"the \(key) of \(who) goes to the host \(host) (baseline: Host Probes / Lifecycle Hooks)"
			},
			if container.lifecycle != _|_ for key in ["postStart", "preStop"]
			for way in ["httpGet", "tcpSocket"] let host = container.lifecycle[key][way].host
			if host != _|_ && !list.Contains(unset, host) {
				"the \(key) hook of \(who) goes to the host \(host) (baseline: Host Probes / Lifecycle Hooks)"
			},
		]] for fault in faults {fault},
	]
	#faults: [
		for key in ["hostNetwork", "hostPID", "hostIPC"] if pod.spec[key] != _|_ && !list.Contains(unset, pod.spec[key]) {
			"the pod sets \(key) (baseline: Host Namespaces)"
		},
		if pod.spec.volumes != _|_ && pod.spec.volumes != null for volume in pod.spec.volumes if volume.hostPath != _|_ && volume.hostPath != null {
			"the volume \(volume.name) is a hostPath (baseline: HostPath Volumes)"
		},
		if pod.spec.securityContext.sysctls[0] != _|_ for sysctl in pod.spec.securityContext.sysctls if !list.Contains(sysctls, sysctl.name) {
			"the pod sets the sysctl \(sysctl.name) (baseline: Sysctls)"
		},
		if pod.annotations != null for key, profile in pod.annotations
		if strings.HasPrefix(key, prefix) && profile != null && profile !~ "^(|runtime/default|localhost/.*)$" {
			"an annotation gives the container \(strings.TrimPrefix(key, prefix)) the profile \(profile) (baseline: AppArmor)"
		},
		for context in parts.#contexts for option in options let value = context.of[option.key][option.field]
		if value != _|_ && !list.Contains(option.allowed, value) {
			"\((_#Owner & {#context: context}).#text) sets \(option.key).\(option.field) to \(value) (baseline: \(option.control))"
		},
		for fault in ofContainers {fault},
	]
}

// The checks that the level restricted adds to those of the level baseline.
_#Restricted: {
	#pod: _
	let pod = #pod
	let parts = _#Contexts & {#pod: pod}
	let shared = pod.spec.securityContext
	let isWindows = pod.spec.os.name != _|_ && pod.spec.os.name == "windows"

	// A volume with no source is an emptyDir.
	let volumeKeys = ["name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim", "projected", "secret"]
	#faults: [
		if pod.spec.volumes != _|_ && pod.spec.volumes != null for volume in pod.spec.volumes for key, source in volume
		if !list.Contains(volumeKeys, key) && key != "hostPath" && source != null {
			"the volume \(volume.name) is of the type \(key) (restricted: Volume Types)"
		},
		for context in parts.#contexts if context.of.runAsUser != _|_ && list.Contains([0, "0"], context.of.runAsUser) {
			"\((_#Owner & {#context: context}).#text) sets runAsUser to 0 (restricted: Running as Non-root user)"
		},
		for context in parts.#contexts if context.of.runAsNonRoot != _|_ && !list.Contains([null, true], context.of.runAsNonRoot) {
			"\((_#Owner & {#context: context}).#text) has runAsNonRoot \(context.of.runAsNonRoot) (restricted: Running as Non-root)"
		},
		for container in parts.#containers let who = (_#Named & {#container: container}).#text
		let context = container.securityContext
		for faults in [[
			if !(context.runAsNonRoot != _|_ && context.runAsNonRoot != null) && !(shared.runAsNonRoot != _|_ && shared.runAsNonRoot == true) {
				"neither \(who) nor the pod sets runAsNonRoot to true (restricted: Running as Non-root)"
			},
			if !isWindows && !(context.seccompProfile.type != _|_ && context.seccompProfile.type != null) &&
				!(shared.seccompProfile.type != _|_ && shared.seccompProfile.type != null) {
				"neither \(who) nor the pod has a seccompProfile (restricted: Seccomp)"
			},
			if !isWindows && !(context.allowPrivilegeEscalation != _|_ && context.allowPrivilegeEscalation == false) {
				"\(who) does not set allowPrivilegeEscalation to false (restricted: Privilege Escalation)"
			},
			if !isWindows && !(context.capabilities.drop[0] != _|_ && list.Contains(context.capabilities.drop, "ALL")) {
				"\(who) does not drop the capability ALL (restricted: Capabilities)"
			},
			if !isWindows && context.capabilities.add[0] != _|_ for name in context.capabilities.add if name != "NET_BIND_SERVICE" {
				"\(who) adds the capability \(name) (restricted: Capabilities)"
			},
		]] for fault in faults {fault},
	]
}

_#Owner: {
	#context: _
	#text: [if #context.owner == null {"the pod"}, (_#Named & {#container: #context.owner}).#text][0]
}
