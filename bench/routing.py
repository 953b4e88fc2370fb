"""The section of speed.py that measures the cost of merging and routing, on a model that reads only votes."""

from functools import partial
from pathlib import Path

from timing import PAGE, SpeedHarness, count_lines, measure_interleaved

ROUND_COUNT = 9


def benchmark_routing(harness: SpeedHarness) -> None:
    task = harness.build_regex_task("sms", classes="naive-bayes")
    training_path = harness.write_training_rows("sms")
    plain_model_path, merging_model_path = (
        harness.fit_model(harness.write_task(task | keys), training_path) for keys in ({}, {"output": {"merge_into": "weak"}})
    )
    tweets_path = harness.write_tweets()
    input_topic, output_topic, empty_topic = harness.create_topics(3)
    harness.run_kafka_client("create", 4, *(f"{output_topic}.{name}" for name in task["classes"]))
    harness.run_kafka_client("produce", tweets_path, input_topic)

    def measure_rate(model_path: Path, flags: list[str]) -> float:
        command = ["replay", "--model", model_path, "--workers", 1, "--brokers", harness.brokers, *flags]
        total, startup = (harness.measure_command(*command, "--topic", topic) for topic in (input_topic, empty_topic))
        return count_lines(tweets_path) / (total.cpu_seconds - startup.cpu_seconds)

    plain_flags = ["--out-topic", output_topic]
    routing_flags = ["--out-topic", output_topic + ".{label}", "--unlabeled-topic", output_topic]
    measurements_by_title = {
        "Results to one topic": partial(measure_rate, plain_model_path, plain_flags),
        "Results routed by label": partial(measure_rate, plain_model_path, routing_flags),
        "Merged records routed by label": partial(measure_rate, merging_model_path, routing_flags),
    }
    rates = measure_interleaved(list(measurements_by_title.values()), ROUND_COUNT)
    rows = [(title, f"{rate:,.0f}", f"{rate / rates[0]:.0%}") for title, rate in zip(measurements_by_title, rates, strict=True)]
    harness.publish_table(PAGE, "routing", ["Output", "Tweets per CPU-second", "Relative rate"], rows)
