"""The Kafka source and sink of the labeling jobs. They use no record keys, group membership or offset commits."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Producer, TopicPartition

FLUSH_TIMEOUT_SECONDS = 60


def read_topic_values(brokers: str, topic: str) -> Iterator[bytes]:
    """Yields the non-empty values of every partition, from its first offset to its current end offset."""
    config = {"bootstrap.servers": brokers, "group.id": "weakstream-baseline", "enable.auto.commit": False, "enable.partition.eof": True}
    with closing(Consumer(config)) as consumer:
        metadata = consumer.list_topics(topic, timeout=10).topics[topic]
        if metadata.error:
            raise KafkaException(metadata.error)
        pending_partitions = set(metadata.partitions)
        consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in pending_partitions])
        while pending_partitions:
            for message in consumer.consume(1000, timeout=0.1):
                error = message.error()
                if error is None:
                    if value := message.value():
                        yield value
                elif error.code() == KafkaError._PARTITION_EOF:
                    pending_partitions.discard(message.partition())
                else:
                    raise KafkaException(error)


def raise_delivery_error(error: KafkaError, _message: object) -> None:
    raise KafkaException(error)


@contextmanager
def open_topic_sink(brokers: str, topic: str) -> Iterator[Callable[[bytes], None]]:
    """Yields a function that produces one value. On exit, waits until every value is acknowledged."""
    producer = Producer(
        {
            "bootstrap.servers": brokers,
            "enable.idempotence": True,
            "linger.ms": 20,
            "delivery.report.only.error": True,
            "on_delivery": raise_delivery_error,
        }
    )

    def produce_value(value: bytes) -> None:
        while True:
            try:
                producer.produce(topic, value)
                return
            except BufferError:
                producer.poll(0.05)

    yield produce_value
    if unacknowledged_count := producer.flush(FLUSH_TIMEOUT_SECONDS):
        raise TimeoutError(f"topic {topic}: {unacknowledged_count} records are unacknowledged after {FLUSH_TIMEOUT_SECONDS} s")
