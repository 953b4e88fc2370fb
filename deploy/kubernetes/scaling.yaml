# Scales on consumer group lag. Requires KEDA, which limits the replica count to the topic's partition count.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: labeler
spec:
  scaleTargetRef: {name: labeler}
  minReplicaCount: 1
  maxReplicaCount: 12
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 600} # each replica change triggers a rebalance
  triggers:
    - type: kafka
      metadata:
        # KEDA resolves this name, and the brokers' advertised names, in its own namespace. The second label is Kafka's namespace.
        bootstrapServers: kafka.default.svc:9092
        consumerGroup: labeler
        topic: tickets
        lagThreshold: "20000" # per replica; about ten seconds of processing when every record is embedded
        offsetResetPolicy: earliest
