apiVersion: v1
kind: ServiceAccount
metadata: {name: pravo-webhook, namespace: pravo}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pravo-webhook}
# One entry for each --watch in server.yaml.
rules:
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: pravo-webhook}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pravo-webhook}
subjects:
  - {kind: ServiceAccount, name: pravo-webhook, namespace: pravo}
