apiVersion: v1
kind: Service
metadata: {name: web, namespace: edge}
spec: {type: NodePort, ports: [{port: 80}]}
