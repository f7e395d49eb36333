apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [worker.yaml, alerts.yaml, dashboard.yaml]

# Point this at the registry that holds your build.
images:
  - {name: tamiz, newName: tamiz, newTag: cpu}

# Any setting can go here. Secrets go in a Secret named tamiz, under the same names.
configMapGenerator:
  - name: tamiz
    literals:
      - TAMIZ_BROKERS=kafka.kafka.svc.cluster.local:9092
      - TAMIZ_HTTP_HOST=0.0.0.0
      - TAMIZ_HTTP_PORT=8080

patches:
  - path: pod.yaml
    target: {kind: Deployment}
