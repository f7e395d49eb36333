apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, scaled-object.yaml]

# KEDA owns the count. Left in, every apply would reset it.
patches:
  - target: {kind: Deployment, name: tamiz-worker}
    patch: '[{"op": "remove", "path": "/spec/replicas"}]'
