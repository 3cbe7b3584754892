package policies

import "list"

import "regexp"

import "strings"

// Selects the changes that a rule applies to, in the form of a Gatekeeper
// constraint's match. A change must meet every condition that is given.
#Match: {
	kinds?: [...{apiGroups?: [...string], kinds?: [...string]}]
	scope?: "*" | "Cluster" | "Namespaced"
	name?:  _#Glob
	namespaces?: [..._#Glob]
	excludedNamespaces?: [..._#Glob]
	labelSelector?:     _#Selector
	namespaceSelector?: _#Selector
}

_#Glob: =~"^([*]?[^*]+[*]?|[*])$"

// Adds the parameter #match to a rule of the pack. The rule puts its constraints on
// one change in _each, and any further parameters for #Matching in _matching.
// resources is read only if the match has a namespaceSelector.
_#Narrowed: {
	#match: #Match
	_each: {}
	_matching: {}
	let match = #match
	let template = #Matching & _matching & {
		#match:   match
		#matches: bool
		if #matches {_each}
	}
	if len(match) == 0 {changes: [..._each]}
	if len(match) > 0 && match.namespaceSelector == _|_ {changes: [...template]}
	if match.namespaceSelector != _|_ {
		resources: [...]
		let byName = {for index, it in resources if it.type == "Namespace" {(it.name): "\(index)": it.values}}
		changes: [...template & {
			#namespace: string
			#namespaces: [if byName[#namespace] != _|_ for it in byName[#namespace] {it}]
		}]
	}
}

// A template for a change, in which #matches says whether the change meets #match.
// A condition counts as met if the input lacks what it tests, as when a manifest
// has no namespace, so missing data never exempts a change from a rule.
#Matching: {
	#match: #Match

	// For a namespaceSelector: the Namespace objects that are named #namespace. A
	// table of all of them would be copied into every change.
	#namespace: object.#namespace
	#namespaces: [...]

	// A Scale does not tell which kind it scales. With this it counts as any.
	#scale?: true

	type:       string
	name:       string
	group?:     string
	namespace?: string
	request?:   _
	before:     _
	after:      _
	...

	let match = #match
	let object = _#Identity & {
		#type: type
		#own: {"name": name, "namespace": [if namespace != _|_ {namespace}, ""][0]}
		#sides: [if after != _|_ {after}, if before != _|_ {before}]
		#isRequest: request != _|_
	}
	let space = object.#namespace

	let entries = [if match.kinds != _|_ for entry in match.kinds {
		kinds: [if entry.kinds != _|_ && len(entry.kinds) > 0 {entry.kinds}, ["*"]][0]
		groups: [if entry.apiGroups != _|_ && len(entry.apiGroups) > 0 {entry.apiGroups}, ["*"]][0]
	}]
	let namedKinds = [for entry in entries for kind in entry.kinds {kind}]
	let namedGroups = [for entry in entries for one in entry.groups {one}]
	let isProvided = type =~ "^kubernetes_"
	let isScale = #scale != _|_ && type == "Scale"

	// A looser form of hasKind, from which pravo can tell the kinds to check names against.
	let isNamed = len(entries) == 0 || isScale ||
	(list.Contains(namedKinds, "*") || list.Contains(namedKinds, type) || isProvided) &&
	(list.Contains(namedGroups, "*") || group == _|_ || list.Contains(namedGroups, group))
	let hasKind = len(entries) == 0 || isScale || len([
		for entry in entries for kind in entry.kinds
		if kind == "*" || kind == type || isProvided && strings.ToLower(kind) == object.#providedKind
		if list.Contains(entry.groups, "*") || group == _|_ || list.Contains(entry.groups, group) {true},
	]) > 0
	let hasScope = match.scope == _|_ || match.scope == "*" ||
	match.scope == "Cluster" && (object.#isNamespace || space == "") ||
	match.scope == "Namespaced" && !object.#isClusterWide
	let hasName = match.name == _|_ || object.#name == "" || object.#name =~ (_#Patterns & {#globs: [match.name]}).#whole
	let isIncluded = match.namespaces == _|_ || len(match.namespaces) == 0 ||
	space == "" || space =~ (_#Patterns & {#globs: match.namespaces}).#whole
	let isExcluded = match.excludedNamespaces != _|_ &&
	space != "" && space =~ (_#Patterns & {#globs: match.excludedNamespaces}).#whole

	// Either side will do, or dropping a label would take an edit out of the rule.
	let hasLabels = match.labelSelector == _|_ || len(object.#metadata) == 0 || len([
		for metadata in object.#metadata
		if (_#Selects & {#selector: match.labelSelector, #from: metadata}).#value {true},
	]) > 0
	let homes = [
		if object.#isNamespace for metadata in object.#metadata {metadata},
		if !object.#isNamespace for home in #namespaces {home.metadata},
	]
	let hasNamespaceLabels = match.namespaceSelector == _|_ || len(homes) == 0 || len([
		for home in homes
		let own = (_#NamespaceLabels & {#name: space, #metadata: home}).#value
		if (_#Selects & {#selector: match.namespaceSelector, #from: labels: own}).#value {true},
	]) > 0

	#matches: isNamed && hasKind && hasScope && hasName && isIncluded && !isExcluded && hasLabels && hasNamespaceLabels
}

// Regular expressions for #globs, in which * stands for anything.
_#Patterns: {
	#globs: [...string]
	#any: "(?s:" + strings.Join([for glob in #globs {strings.Replace(regexp.QuoteMeta(glob), "\\*", ".*", -1)}], "|") + ")"
	#whole: "^\(#any)$"
}
