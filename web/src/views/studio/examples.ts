// Example rules to start from. None names a provider's type, so each is accepted in any root.

export interface Example {
  name: string;
  title: string;
  text: string;
}

export const EXAMPLES: Example[] = [
  {
    name: "keep",
    title: "Destroy nothing",
    text: `// A replacement destroys too, so this reads destroys and not action.
changes: [...{
	addr:     string
	action:   string
	destroys: bool
	if destroys {
		error("\\(addr): \\(action) is not allowed")
	}
}]
`,
  },
  {
    name: "owner",
    title: "Whatever has tags has an owner",
    text: `changes: [...{
	writes: bool
	if writes {
		after: tags?: owner: !=""
	}
}]
`,
  },
  {
    name: "small",
    title: "Keep each plan small",
    text: `summary: {
	add:     <=20
	destroy: <=2
}
`,
  },
  {
    name: "approval",
    title: "A second person approves what destroys",
    text: `summary: destroy: int
if summary.destroy > 0 {
	approvals: min: 1
}
`,
  },
  {
    name: "pack",
    title: "Nothing is destroyed under an address",
    text: `import "pravo.dev/policies"

// A rule of the pack. Its parameters begin with #.
policies.#KeepAddresses & {
	#addresses: ["database"]
}
`,
  },
  {
    name: "images",
    title: "Kubernetes images come from one registry",
    text: `import "strings"

changes: [...{
	type:   string
	writes: bool
	if writes && type == "Deployment" {
		after: spec: template: spec: containers: [...{
			image: strings.HasPrefix("registry.example.com/")
		}]
	}
}]
`,
  },
];
