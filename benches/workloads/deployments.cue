// The rules that generated Deployments are held to. deployments.rego has the same.
import (
	"pravo.dev/policies"
	"pravo.dev/pravo"
)

pinned: pravo.#Policy & {rule: policies.#NoLatestTag}
registries: pravo.#Policy & {rule: policies.#AllowedRegistries & {#hosts: ["registry.example.com"]}}
limits: pravo.#Policy & {rule: policies.#ContainerLimits & {#cpu: "2", #memory: "1Gi"}}
