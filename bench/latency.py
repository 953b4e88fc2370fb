"""The section of speed.py that measures the end-to-end latency of `weakstream run`."""

import json
import subprocess
from pathlib import Path
from statistics import median

from harness import Json
from timing import PAGE, SpeedHarness

RUN_COUNT = 5


def measure_latency(harness: SpeedHarness, input_path: Path, model_path: Path | None, worker_count: int, records_per_second: float) -> Json:
    """Returns the report of kafka_client.py. If model_path is None, the client reads its input topic."""
    input_topic, output_topic = harness.create_topics(2)

    def run_client(consumed_topic: str) -> Json:
        report: Json = json.loads(harness.run_kafka_client("latency", input_path, input_topic, consumed_topic, records_per_second))
        return report

    if model_path is None:
        return run_client(input_topic)
    flags = [
        *harness.build_topic_flags(input_topic, output_topic),
        "--group",
        input_topic,
        "--workers",
        worker_count,
        "--log-level",
        "error",
    ]
    with subprocess.Popen(harness.build_command("run", "--model", model_path, *flags)) as consumer:
        try:
            return run_client(output_topic)
        finally:
            consumer.terminate()


def benchmark_latency(harness: SpeedHarness) -> None:
    flow_model_path = harness.fit_sms_model(classes="weanf-s")
    tweets_path = harness.write_tweets(3000)
    # The offered load is half of the flow model's throughput from a file.
    one_worker_load, two_worker_load = (
        harness.measure_wall_rate(flow_model_path, tweets_path, worker_count) / 2 for worker_count in (1, 2)
    )
    rows = []
    for title, model_path, worker_count, load in (
        ("Flow model, one worker", flow_model_path, 1, one_worker_load),
        ("Flow model, two workers", flow_model_path, 2, two_worker_load),
        ("Default class model, two workers", harness.fit_sms_model(), 2, two_worker_load),
        ("Broker and clients only, one topic", None, 0, two_worker_load),
    ):
        reports = [measure_latency(harness, tweets_path, model_path, worker_count, load) for _ in range(RUN_COUNT)]
        p99_values = [report["p99_ms"] for report in reports]
        p99_cell = f"{median(p99_values):.1f} ({min(p99_values):.0f} to {max(p99_values):.0f})"
        rows.append((title, f"{load:.0f}", f"{median(report['median_ms'] for report in reports):.1f}", p99_cell))
    harness.publish_table(PAGE, "latency", ["Consumer", "Records per second", "Median, ms", "p99, ms"], rows)
