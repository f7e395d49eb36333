apiVersion: apps/v1
kind: Deployment
metadata:
  name: tamiz-alerts
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tamiz-alerts}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tamiz-alerts}
    spec:
      containers:
        - name: tamiz
          image: tamiz
          args: [alerts]
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
