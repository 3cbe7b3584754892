apiVersion: v1
kind: Namespace
metadata:
  name: pravo
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pravo-webhook, namespace: pravo}
spec:
  replicas: 2
  selector:
    matchLabels: {app: pravo-webhook}
  template:
    metadata:
      labels: {app: pravo-webhook}
    spec:
      serviceAccountName: pravo-webhook
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: pravo-webhook}
      containers:
        - name: webhook
          image: registry.example.com/pravo:latest
          args:
            - webhook
            - --policy=/rules
            - --listen=:8443
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            - --watch=Ingress
          ports:
            - {name: https, containerPort: 8443}
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
          lifecycle:
            # Keep answering until the Service has stopped sending requests here.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {cpu: 1, memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # Not with subPath, which would keep updates from arriving.
          volumeMounts:
            - {name: rules, mountPath: /rules, readOnly: true}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: rules
          configMap: {name: pravo-rules}
        - name: tls
          secret: {secretName: pravo-webhook-tls}
---
apiVersion: v1
kind: Service
metadata: {name: pravo-webhook, namespace: pravo}
spec:
  selector: {app: pravo-webhook}
  ports:
    - {name: https, port: 443, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: pravo-webhook, namespace: pravo}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: pravo-webhook}
