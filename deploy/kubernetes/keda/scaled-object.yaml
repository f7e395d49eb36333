apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: tamiz-worker
spec:
  scaleTargetRef:
    name: tamiz-worker
  minReplicaCount: 2
  # Two input topics of six partitions.
  maxReplicaCount: 12
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Every change is a rebalance, and lag is near zero whenever there are just enough replicas.
        scaleDown:
          stabilizationWindowSeconds: 600
          policies:
            - {type: Pods, value: 1, periodSeconds: 300}
  triggers:
    # With no topic named, the lag is that of every topic that the group reads.
    # For TLS or SASL, add an authenticationRef: KEDA does not read Tamiz's settings for those.
    - type: kafka
      metadata:
        bootstrapServersFromEnv: TAMIZ_BROKERS
        consumerGroup: tamiz
        lagThreshold: "5000"
        offsetResetPolicy: earliest
