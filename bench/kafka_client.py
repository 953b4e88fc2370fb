"""The independent Kafka client of speed.py. It runs in a separate process, so that only the Kafka sections require confluent-kafka.

kafka_client.py BROKERS create PARTITION_COUNT TOPIC...
kafka_client.py BROKERS produce FILE TOPIC
kafka_client.py BROKERS produce-hex FILE TOPIC
kafka_client.py BROKERS latency FILE INPUT_TOPIC OUTPUT_TOPIC RECORDS_PER_SECOND
"""

import json
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

WARMUP_RECORD_COUNT = 200
CONNECTION_DELAY_SECONDS = 3
POLL_TIMEOUT_SECONDS = 30


def create_topics(brokers: str, partition_count: int, topics: list[str]) -> None:
    admin_client = AdminClient({"bootstrap.servers": brokers})
    for future in admin_client.create_topics([NewTopic(topic, partition_count) for topic in topics]).values():
        future.result()


def produce_values(brokers: str, values: list[bytes], topic: str) -> None:
    producer = Producer({"bootstrap.servers": brokers})
    for value in values:
        producer.produce(topic, value)
    producer.flush()


def measure_latency(brokers: str, path: Path, input_topic: str, output_topic: str, records_per_second: float) -> dict[str, float]:
    """Returns the median and the 99th percentile of the time from a record's scheduled send to the receipt of its output.

    Starting at the scheduled time instead of the actual send time avoids coordinated omission.
    """
    lines = path.read_bytes().splitlines()
    producer = Producer({"bootstrap.servers": brokers, "linger.ms": 0, "socket.nagle.disable": True})
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": "latency", "enable.auto.commit": False})
    partitions = consumer.list_topics(output_topic).topics[output_topic].partitions
    consumer.assign([TopicPartition(output_topic, partition, OFFSET_BEGINNING) for partition in partitions])
    start_time = time.perf_counter() + CONNECTION_DELAY_SECONDS
    scheduled_times = [start_time + i / records_per_second for i in range(len(lines))]

    def produce_records() -> None:
        producer.list_topics(input_topic)  # fetches the metadata before the first scheduled send
        for i, line in enumerate(lines):
            time.sleep(max(0, scheduled_times[i] - time.perf_counter()))
            producer.produce(input_topic, line, key=str(i))
        producer.flush()

    def measure_next_record() -> float:
        message = consumer.poll(POLL_TIMEOUT_SECONDS)
        if message is None:
            raise TimeoutError(f"topic {output_topic}: no record within {POLL_TIMEOUT_SECONDS} s")
        return 1000 * (time.perf_counter() - scheduled_times[int(message.key())])

    with ThreadPoolExecutor(1) as executor:
        producer_future = executor.submit(produce_records)
        latencies = [measure_next_record() for _ in lines][WARMUP_RECORD_COUNT:]
        producer_future.result()
    return {"median_ms": statistics.median(latencies), "p99_ms": statistics.quantiles(latencies, n=100)[98]}


def main() -> None:
    match sys.argv[1:]:
        case [brokers, "create", partition_count, *topics]:
            create_topics(brokers, int(partition_count), topics)
        case [brokers, "produce", path, topic]:
            produce_values(brokers, Path(path).read_bytes().splitlines(), topic)
        case [brokers, "produce-hex", path, topic]:
            produce_values(brokers, [bytes.fromhex(line) for line in Path(path).read_text().splitlines()], topic)
        case [brokers, "latency", path, input_topic, output_topic, records_per_second]:
            print(json.dumps(measure_latency(brokers, Path(path), input_topic, output_topic, float(records_per_second))))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
