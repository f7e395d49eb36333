apiVersion: apps/v1
kind: Deployment
metadata:
  name: tamiz-worker
spec:
  # A surge pod would wait for ever on a cluster with no GPU to spare.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: tamiz
          # Point this at the registry that holds your build.
          image: tamiz:gpu
          env:
            # Not auto: a worker that has lost its GPU should stop, not crawl on the CPU.
            - {name: TAMIZ_DEVICE, value: cuda}
            - {name: TAMIZ_THREADS, value: "2"}
          resources:
            requests: {cpu: "2", memory: 3Gi}
            limits: {memory: 6Gi, nvidia.com/gpu: 1}
