"""Measures the CPU time and the peak memory of a job."""

import itertools
import json
import resource
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from peers.options import JobOptions
from readers import read_lines

type Record = dict[str, Any]
type BatchLabeler = Callable[[list[str]], list[Record]]

WARMUP_TEXT = "Warm up in Paris before the clock starts."


def measure_job(job_name: str, process_records: Callable[[], int]) -> None:
    """Calls process_records, which returns its record count, and prints the measurements as one JSON line."""
    wall_start = time.perf_counter()
    cpu_start = time.process_time()
    with redirect_stdout(sys.stderr):  # skweak prints progress, and stdout is reserved for the JSON line
        record_count = process_records()
    cpu_seconds = time.process_time() - cpu_start
    rss_units_per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    measurements = {
        "job": job_name,
        "records": record_count,
        "wall_s": round(time.perf_counter() - wall_start, 3),
        "cpu_s": round(cpu_seconds, 3),
        "records_per_cpu_s": round(record_count / cpu_seconds, 1),
        "peak_rss_mb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / rss_units_per_megabyte),
        "startup_cpu_s": round(cpu_start, 2),
    }
    print(json.dumps(measurements))


def open_source(options: JobOptions) -> Iterator[bytes]:
    if not options.input_topic:
        return read_lines(options.input_path)
    from peers.kafka import read_topic_values  # file jobs do not require confluent-kafka

    return read_topic_values(options.brokers, options.input_topic)


@contextmanager
def open_sink(options: JobOptions) -> Iterator[Callable[[bytes], object]]:
    if options.output_topic:
        from peers.kafka import open_topic_sink  # file jobs do not require confluent-kafka

        with open_topic_sink(options.brokers, options.output_topic) as produce_value:
            yield produce_value
    else:
        with options.output_path.open("wb") as file:
            yield lambda value: file.write(value + b"\n")


def measure_labeling(
    options: JobOptions,
    label_batch: BatchLabeler,
    *,
    batch_size: int,
    decode_record: Callable[[bytes], Record],
    encode_record: Callable[[Record], bytes],
) -> None:
    """Measures reading, decoding, labeling and writing, after one warm-up record. Each output record includes the input fields."""

    def process_records() -> int:
        values = open_source(options)
        record_count = 0
        with open_sink(options) as write_value:
            while records := [decode_record(value) for value in itertools.islice(values, batch_size)]:
                for record, result in zip(records, label_batch([record["text"] for record in records]), strict=True):
                    write_value(encode_record(record | result))
                record_count += len(records)
        return record_count

    label_batch([WARMUP_TEXT])
    measure_job(options.job_name, process_records)
