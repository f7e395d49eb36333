apiVersion: apps/v1
kind: Deployment
metadata:
  name: tamiz-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: tamiz-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tamiz-worker}
    spec:
      containers:
        - name: tamiz
          image: tamiz
          args: [worker]
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 1536Mi}
          env:
            # As many threads as the cores requested: with no CPU limit, the worker sees all of the node's.
            - {name: TAMIZ_THREADS, value: "1"}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tamiz-worker}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tamiz-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tamiz-worker}
---
apiVersion: v1
kind: Service
metadata:
  name: tamiz-worker
spec:
  selector: {app.kubernetes.io/name: tamiz-worker}
  ports:
    - {name: http, port: 8080, targetPort: http}
