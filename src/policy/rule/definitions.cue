// A rule that plans must satisfy. An apply saves it in the state as a signed
// version, and the saved versions judge later plans.
#Policy: {
	$kind:        "policy"
	description?: string

	// A struct to unify with #Plan, or a string of CUE source.
	rule!: _

	// "warn" prints findings and passes; "dryrun" only counts them.
	level: *"deny" | "warn" | "dryrun"

	// What to do when the answer hangs on a value known only after apply.
	on_unknown: *"refuse" | "recheck" | "warn"

	// Each lifts the findings at addr, where * matches anything, until a time.
	waivers?: [...{
		addr!:   string
		until!:  string
		reason!: string
	}]
}

// The document that a rule judges.
#Plan: {
	format:  1
	created: string

	// The time of judgement in UTC, such as "2027-03-01T09:00:00Z".
	now: string

	// A replacement counts in both add and destroy.
	summary: {
		add:     int
		change:  int
		destroy: int
		read:    int
	}

	// Only pravo's own plans have these.
	stats?: {
		total:     int
		reached:   int
		skipped:   int
		removed?:  int
		refreshed: int
		fresh:     int
		not_read:  int
		drifted:   int
		opened:    int
		called:    int
		imported:  int
		moved:     int
	}
	changes: [...#Change]
	outputs: [string]: _

	// Every managed resource as it will be after the plan.
	resources?: [...{
		addr: string
		type: string
		name: string
		dependencies: [...string]
		references: [string]: [...string]
		values: _

		// The top-level attributes that are wholly unknown.
		unknown: [...string]

		// Only Kubernetes objects have these.
		group?:     string
		version?:   string
		namespace?: string
	}]

	// The module calls of the configuration. version is "" if the call names none.
	modules: [...{
		addr:    string
		source:  string
		version: string
	}]

	// Set by a rule to ask for approvals, never by the plan.
	approvals?: {
		min:   int & >=0
		role?: "writer" | "admin"
		self?: bool
	}
	destroy: bool
	providers?: [string]: string

	// Only pravo's own plans have it. Their providers go by a local name, and this
	// gives the full source name of each.
	provider_sources?: [string]: string
	actor?:        string
	reason?:       string
	git_revision?: string
}

// One entry of a plan. writes is true if it creates, updates or replaces a managed
// resource, and destroys is true if it deletes or replaces one. The field request
// is present only for a Kubernetes admission request.
#Change: {
	addr:      string
	type:      string
	name:      string
	mode:      "managed" | "data" | "ephemeral" | "call"
	action:    #Action
	writes:    bool
	destroys:  bool
	deferred:  bool
	refreshed: bool
	drifted:   bool
	audit:     bool
	before?:   _
	after?:    _
	provider?: string

	// Set if it is moved. It must then satisfy a rule under both addresses.
	previous_addr?: string

	// True if it adopts an object. One that stays as it is has the action update.
	imported?: bool
	requires_replace?: [...string]
	reasons?: [...string]
	dependencies?: [...string]

	// For each attribute that refers to something, the addresses that it refers to.
	// It has no type here, since a type would leave a rule undecided on an unknown.
	references?: _

	// The types of its provisioners, such as "local-exec".
	provisioners?: [...string]

	// Only Kubernetes objects have these. group is "" for the core group, and
	// namespace is "" if the object has none.
	group?:     string
	version?:   string
	namespace?: string
	warnings?: [...string]
	sensitive?: [...[...string | int]]
	request?: {
		groups: [...string]
		subresource: string
		dry_run:     bool
	}
}

#Action: "create" | "update" | "replace" | "delete" | "read" | "open" | "call" | "move" | "forget" | "no-op"
