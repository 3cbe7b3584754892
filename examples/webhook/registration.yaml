apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: pravo
  annotations:
    cert-manager.io/inject-ca-from: pravo/pravo-webhook
webhooks:
  - name: validate.pravo.dev
    admissionReviewVersions: [v1]
    # It remembers a write until the watch reports it, unless it is a dry run.
    sideEffects: NoneOnDryRun
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service: {namespace: pravo, name: pravo-webhook, path: /validate}
    # A webhook that is down must not keep itself, or the cluster, from starting.
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [pravo, kube-system]
    # Rules see only what is listed here, and a subresource must be listed by itself.
    rules:
      - apiGroups: ["", apps, batch]
        apiVersions: [v1]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
        resources:
          - pods
          - pods/ephemeralcontainers
          - pods/resize
          - replicationcontrollers
          - replicationcontrollers/scale
          - deployments
          - deployments/scale
          - replicasets
          - replicasets/scale
          - statefulsets
          - statefulsets/scale
          - daemonsets
          - jobs
          - cronjobs
      - apiGroups: [networking.k8s.io]
        apiVersions: [v1]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
        resources: [ingresses]
