apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# Or ../keda, to scale on lag as well.
resources: [../base]
patches:
  - path: worker.yaml
