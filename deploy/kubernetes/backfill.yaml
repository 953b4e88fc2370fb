# Labels a past range with four pods, each of which replays one shard. Build the image as labeler.yaml describes.
# To change the shard count, change completions, parallelism and WEAKSTREAM_SHARD, and delete the checkpoints.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: backfill-checkpoints
spec:
  accessModes: [ReadWriteMany] # a replacement pod may run on another node
  resources:
    requests: {storage: 1Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: backfill
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 6
  podReplacementPolicy: Failed # two pods must never write one checkpoint
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
      # A retry changes neither 2 (wrong usage) nor 3 (finished, with records in the dead-letter topic).
      - action: FailIndex
        onExitCodes: {containerName: replay, operator: In, values: [2, 3]}
  template:
    spec:
      restartPolicy: Never
      enableServiceLinks: false # see labeler.yaml
      automountServiceAccountToken: false
      securityContext: {fsGroup: 65532}
      volumes:
        - name: checkpoints
          persistentVolumeClaim: {claimName: backfill-checkpoints}
      containers:
        - name: replay
          image: support-labeler:1
          args: [replay]
          env:
            - name: SHARD_INDEX
              valueFrom:
                fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}
            - {name: WEAKSTREAM_SHARD, value: $(SHARD_INDEX)/4}
            - {name: WEAKSTREAM_CHECKPOINT, value: /checkpoints/shard-$(SHARD_INDEX).json}
            - {name: WEAKSTREAM_MODEL, value: /data/support.model}
            - {name: WEAKSTREAM_BROKERS, value: "kafka.default.svc:9092"}
            - {name: WEAKSTREAM_TOPIC, value: tickets}
            # A time in the past, so that all shards end at the same offsets whenever they start.
            - {name: WEAKSTREAM_TO, value: "2027-01-01T00:00:00Z"}
            - {name: WEAKSTREAM_OUT_TOPIC, value: labels}
            - {name: WEAKSTREAM_DEAD_LETTER_TOPIC, value: rejects}
          volumeMounts:
            - {name: checkpoints, mountPath: /checkpoints}
          resources:
            requests: {cpu: "2", memory: 256Mi}
            limits: {cpu: "2", memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
