# Build an image that adds your model to the weakstream image, then set the image name, brokers and topics below:
#
#   FROM weakstream:local
#   COPY support.model /data/support.model
#
# The image contains the default encoder. For another one, append these lines, since HF_HOME is owned by root:
#
#   USER root
#   RUN weakstream setup --model /data/support.model
#   USER 65532:65532
#
# A model that requires ONNX Runtime also needs those lines, and the image of the target onnxruntime (docs/encoders.md).
# If the model names an encoder directory, COPY it instead and set WEAKSTREAM_ENCODER to its path.
apiVersion: v1
kind: ConfigMap
metadata:
  name: labeler
data:
  WEAKSTREAM_MODEL: /data/support.model
  WEAKSTREAM_BROKERS: kafka.default.svc:9092
  WEAKSTREAM_TOPIC: tickets
  WEAKSTREAM_GROUP: labeler
  WEAKSTREAM_OUT_TOPIC: labels
  WEAKSTREAM_DEAD_LETTER_TOPIC: rejects
  WEAKSTREAM_LISTEN: :9464
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: labeler
spec:
  selector:
    matchLabels: {app: labeler}
  template:
    metadata:
      labels: {app: labeler}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      # Service links of a service named weakstream would define WEAKSTREAM_* variables, which are parsed as flags.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 20 # shutdown takes at most the session timeout, plus two seconds to leave the group
      containers:
        - name: labeler
          image: support-labeler:1
          args: [run]
          envFrom:
            - configMapRef: {name: labeler}
          ports:
            - {name: metrics, containerPort: 9464}
          resources:
            requests: {cpu: "1", memory: 256Mi}
            limits: {cpu: "2", memory: 512Mi} # --workers defaults to the CPU limit
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
          # A restart does not fix a Kafka outage, so the probe must fail for five minutes before it triggers one.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 15
            failureThreshold: 20
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: labeler
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: labeler}
