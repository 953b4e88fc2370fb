"""The sections of speed.py that measure scaling with the worker count, the input size and the task size."""

import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from harness import Json
from timing import PAGE, SpeedHarness, count_lines, measure_interleaved

LARGE_GAZETTEER_SIZE = 1_000_000
CONCATENATED_TEXT_BYTES = 3_000_000


def measure_parallel_speedups(harness: SpeedHarness, model_path: Path, input_path: Path) -> tuple[float, float]:
    """Returns the speedup of two workers, and that of two independent processes, which measures the machine's capacity."""
    one_worker_rate, two_worker_rate = (harness.measure_wall_rate(model_path, input_path, worker_count) for worker_count in (1, 2))
    startup_seconds = harness.measure_startup(model_path).wall_seconds
    with ThreadPoolExecutor() as executor:
        max_seconds = max(
            usage.wall_seconds for usage in executor.map(lambda _: harness.measure_labeling(model_path, input_path), range(2))
        )
    two_process_rate = 2 * count_lines(input_path) / (max_seconds - startup_seconds)
    return two_worker_rate / one_worker_rate, two_process_rate / one_worker_rate


def benchmark_footprint(harness: SpeedHarness) -> None:
    rows = []
    for title, (model_path, tweet_count) in harness.fit_representative_models().items():
        startup = harness.measure_startup(model_path, worker_count=2)
        small_path = harness.write_tweets(tweet_count)
        large_path = harness.write_tweets(10 * tweet_count)
        peaks = [f"{harness.measure_labeling(model_path, path, worker_count=2).peak_megabytes:.0f}" for path in (small_path, large_path)]
        rounds = [measure_parallel_speedups(harness, model_path, large_path) for _ in range(5)]
        speedups = [f"{median(results):.2f}" for results in zip(*rounds, strict=True)]
        rows.append((title, f"{startup.wall_seconds:.2f}", f"{tweet_count:,}", *peaks, *speedups))
    header = ["Model", "Startup, s", "Tweets", "Peak MB", "Peak MB, 10x tweets", "Speedup, two workers", "Speedup, two processes"]
    harness.publish_table(PAGE, "footprint", header, rows)


def benchmark_single_partition(harness: SpeedHarness) -> None:
    model_path = harness.fit_sms_model(classes="weanf-s")
    tweets_path = harness.write_tweets(4000)
    input_topic, output_topic, empty_topic = harness.create_topics(3, partition_count=1)
    harness.run_kafka_client("produce", tweets_path, input_topic)

    def measure_rate(worker_count: int) -> float:
        total, startup = (
            harness.measure_replay(model_path, topic, output_topic, worker_count=worker_count) for topic in (input_topic, empty_topic)
        )
        return count_lines(tweets_path) / (total.wall_seconds - startup.wall_seconds)

    one_worker_rate, two_worker_rate = measure_interleaved([lambda: measure_rate(1), lambda: measure_rate(2)], 5)
    row = ("`weanf-s`", f"{one_worker_rate:,.0f}", f"{two_worker_rate:,.0f}", f"{two_worker_rate / one_worker_rate:.2f}")
    harness.publish_table(PAGE, "partition", ["Tweets per second", "One worker", "Two workers", "Speedup"], [row])


def benchmark_task_size(harness: SpeedHarness) -> None:
    rng = random.Random(1)
    tweets_path = harness.write_tweets(50_000)
    training_path = harness.write_tweets(3000)
    texts = [row["text"] for row in harness.read_rows("tweets", "train", 50_000)]
    vocabulary = sorted({word for text in texts[:3000] for word in text.lower().split() if word.isascii() and word.isalpha()})

    def fit_task(task: Json) -> Path:
        return harness.fit_model(harness.write_task(task), training_path)

    def fit_regex_model(pattern_count: int, class_count: int = 2) -> Path:
        words = rng.sample(vocabulary, pattern_count)
        lfs = [{"name": f"p{i}", "label": f"c{i % class_count}", "regex": rf"\b{word}s?\b"} for i, word in enumerate(words)]
        return fit_task({"classes": [f"c{i}" for i in range(class_count)], "lfs": lfs, "model": {"classes": "naive-bayes"}})

    def fit_gazetteer_model(entry_count: int) -> Path:
        entries = "new york\n" + "".join(f"{rng.choice(vocabulary)} {rng.choice(vocabulary)}\n" for _ in range(entry_count - 1))
        lf = {"name": "g", "label": "X", "gazetteer": harness.write_file(".txt", entries).name}
        return fit_task({"entities": ["X"], "lfs": [lf], "model": {"spans": "hmm"}})

    def write_fixed_length_texts(length: int) -> Path:
        concatenation = " ".join(texts).encode("ascii", "ignore").decode()
        return harness.write_distinct_texts(concatenation[offset : offset + length] for offset in range(0, CONCATENATED_TEXT_BYTES, length))

    def measure_cell(model_path: Path, input_path: Path = tweets_path) -> str:
        return f"{harness.measure_labeling_cpu_seconds(model_path, input_path):.2f}"

    span_model_path = fit_gazetteer_model(1000)
    rows = [
        ("100 to 2,000 patterns", measure_cell(fit_regex_model(100)), measure_cell(fit_regex_model(2000))),
        ("1,000 to 1,000,000 gazetteer entries", measure_cell(span_model_path), measure_cell(fit_gazetteer_model(LARGE_GAZETTEER_SIZE))),
        ("2 to 100 classes, 200 patterns", measure_cell(fit_regex_model(200)), measure_cell(fit_regex_model(200, class_count=100))),
        (
            "3 MB as texts of 100 bytes to 1 MB, `hmm`",
            *(measure_cell(span_model_path, write_fixed_length_texts(length)) for length in (100, 1_000_000)),
        ),
    ]
    harness.publish_table(PAGE, "task-size", ["CPU seconds for 50,000 tweets", "Small", "Large"], rows)
