apiVersion: apps/v1
kind: Deployment
metadata:
  name: tamiz-dashboard
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tamiz-dashboard}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tamiz-dashboard}
    spec:
      containers:
        - name: tamiz
          image: tamiz
          args: [dashboard]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
          env:
            - name: TAMIZ_MODERATORS
              valueFrom:
                secretKeyRef: {name: tamiz-moderators, key: tokens}
---
apiVersion: v1
kind: Service
metadata:
  name: tamiz-dashboard
spec:
  selector: {app.kubernetes.io/name: tamiz-dashboard}
  ports:
    - {name: http, port: 8080, targetPort: http}
