# One Kafka broker and two labelers, for local evaluation. The example model is fitted at startup.
#
#   docker compose -f deploy/compose.yaml up --build
name: weakstream

x-weakstream: &weakstream
  image: weakstream:local
  pull_policy: never
  volumes: [model:/data]

services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://localhost:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server localhost:19092 --list
      interval: 5s
      retries: 20

  topics:
    image: apache/kafka:4.4.0
    depends_on: {kafka: {condition: service_healthy}}
    entrypoint: [sh, -ec]
    command:
      - for topic in tickets labels rejects; do
          /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --create --if-not-exists --partitions 4 --topic $$topic;
        done

  fit:
    <<: *weakstream
    build: .. # only here, since concurrent builds of one tag conflict
    entrypoint: [sh, -ec]
    command:
      - test -e task.yaml || weakstream init .; weakstream fit task.yaml --input tickets.jsonl --out support.model

  labeler:
    <<: *weakstream
    depends_on:
      topics: {condition: service_completed_successfully}
      fit: {condition: service_completed_successfully}
    command: [run]
    environment:
      WEAKSTREAM_MODEL: /data/support.model
      WEAKSTREAM_BROKERS: kafka:19092
      WEAKSTREAM_TOPIC: tickets
      WEAKSTREAM_GROUP: labeler
      WEAKSTREAM_OUT_TOPIC: labels
      WEAKSTREAM_DEAD_LETTER_TOPIC: rejects
      WEAKSTREAM_LISTEN: :9464
    deploy: {replicas: 2}
    restart: unless-stopped
    stop_grace_period: 15s

volumes:
  model:
