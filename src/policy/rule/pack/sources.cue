package policies

import "regexp"

import "strings"

// Refuses a call of a module that is not at or under one of #sources, such as
// "terraform-aws-modules" or "git::https://example.com/platform". A local path
// passes unless #local is false. The calls inside a local module are judged too.
#AllowedModules: {
	#sources: [_#Prefix, ..._#Prefix]
	#local: *true | bool
	modules: [...{
		addr:   string
		source: string

		// Who logs in makes no difference to what is fetched.
		let user = #"^((?:\w+::)?https?://)[^/?#]*@"#
		let allowed = (_#Under & {#prefixes: [for prefix in #sources {regexp.ReplaceAll(user, prefix, "$1")}]}).#pattern
		let isLocal = source =~ #"^[.][.]?[/\\]"#

		// A server or a client may resolve these, and so leave the prefix.
		let mayLeave = source =~ #"(?i)(^|/)[.][.]?($|[/?#])|\\|^[^?]*%(2e|2f|5c|25)"#
		let spellings = (_#Spellings & {#source: regexp.ReplaceAll(user, source, "$1"), #short: #"[\w-]+/[\w-]+/\w+(//.*)?"#}).#all
		if isLocal && !#local {error("\(addr): the source \(source) is a local path")}
		if !isLocal && (mayLeave || len([for spelling in spellings if spelling =~ allowed {spelling}]) == 0) {
			error("\(addr): the source \(source) is not under \(strings.Join(#sources, " or "))")
		}
	}]
}

// Refuses a plan that uses a provider which is not at or under one of #providers,
// such as "hashicorp/aws", "hashicorp" or "registry.example.com".
#AllowedProviders: {
	#providers: [_#Prefix, ..._#Prefix]
	providers?:        _
	provider_sources?: _
	let names = [
		if provider_sources != _|_ for source in provider_sources {source},
		if provider_sources == _|_ && providers != _|_ for name, _ in providers {name},
	]
	let allowed = (_#Under & {#prefixes: [for prefix in #providers {strings.ToLower(prefix)}]}).#pattern
	for name in names if name != "terraform.io/builtin/terraform" {
		let spellings = (_#Spellings & {#source: strings.ToLower(name), #short: #"[\w-]+/[\w-]+"#}).#all
		if len([for spelling in spellings if spelling =~ allowed {spelling}]) == 0 {
			error("the provider \(name) is not under \(strings.Join(#providers, " or "))")
		}
	}
}

// Refuses to write or destroy a resource that has a provisioner.
#NoProvisioners: {
	_#Narrowed
	_each: {
		addr:          string
		writes:        bool
		destroys:      bool
		provisioners?: _
		if (writes || destroys) && provisioners != _|_ for provisioner, _ in {for type in provisioners {(type): true}} {
			error("\(addr): the provisioner \(provisioner) is not allowed")
		}
	}
}

_#Prefix: =~"^[^*/][^*]*$"

// #pattern matches any path at or under one of #prefixes. A prefix matches only
// whole path segments, so "acme" covers neither "acme-2" nor "acme.example.com".
_#Under: {
	#prefixes: [...string]
	#pattern: "^(" + strings.Join([for prefix in #prefixes {regexp.QuoteMeta(strings.TrimSuffix(prefix, "/"))}], "|") + ")($|[/?])"
}

// #all lists the ways to write #source. An address in a public registry may have
// the registry's host or leave it out. #short matches the form without the host.
_#Spellings: {
	#source: string
	#short:  string
	let public = ["registry.opentofu.org/", "registry.terraform.io/"]
	#all: [
		#source,
		if #source =~ "^\(#short)$" for host in public {host + #source},
		for host in public if #source =~ "^\(regexp.QuoteMeta(host))\(#short)$" {strings.TrimPrefix(#source, host)},
	]
}
