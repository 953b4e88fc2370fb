"""Measures the CPU time, wall time and peak memory of the binary, and runs the peers."""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness import REPOSITORY_ROOT, Harness, Json
from peers.measurement import WARMUP_TEXT

PAGE = "speed.md"
DEFAULT_RUN_COUNT = 3
# This model was fitted with the int8 graph of the default encoder, so `setup` fetches the graph that the peers run.
INT8_MODEL_PATH = REPOSITORY_ROOT / "internal/model/testdata/format1/tickets-classes-weanf-s.model"


@dataclass(frozen=True, kw_only=True)
class ResourceUsage:
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float


def count_lines(path: Path) -> int:
    return path.read_bytes().count(b"\n")


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_interleaved(measurements: list[Callable[[], float]], round_count: int) -> list[float]:
    """Returns the median result of each of measurements. Interleaving exposes all of them to the same background load."""
    rounds = [[measure() for measure in measurements] for _ in range(round_count)]
    return [median(results) for results in zip(*rounds, strict=True)]


def run_script(name: str, *arguments: object) -> str:
    """Runs bench/name with the current interpreter and returns its standard output."""
    command = [sys.executable, str(REPOSITORY_ROOT / "bench" / name), *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode:
        raise RuntimeError(f"{' '.join(command)} exited with status {process.returncode}: {process.stderr}")
    return process.stdout


class SpeedHarness(Harness):
    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__(options)
        self.brokers: str = options.brokers
        self.runs_peers = not options.no_peers
        self._prepared_datasets: set[str] = set()

    def measure_command(self, *arguments: object, run_count: int = 1) -> ResourceUsage:
        """Returns the usage of the run with the median CPU time.

        Peak memory is read from GNU time, because a direct child process inherits the peak memory of this interpreter.
        """
        usages = []
        for _ in range(run_count):
            report_path = self.allocate_path(".time")
            command = ["time", "-f", "%M", "-o", str(report_path), *self.build_command(*arguments, "--log-level", "warn")]
            wall_start = time.perf_counter()
            cpu_start = get_child_cpu_seconds()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            usages.append(
                ResourceUsage(
                    cpu_seconds=get_child_cpu_seconds() - cpu_start,
                    wall_seconds=time.perf_counter() - wall_start,
                    peak_megabytes=int(report_path.read_text()) / 1024,
                )
            )
        return sorted(usages, key=lambda usage: usage.cpu_seconds)[run_count // 2]

    def measure_labeling(self, model_path: Path, input_path: Path, *, worker_count: int = 1, run_count: int = 1) -> ResourceUsage:
        flags = ["--input", input_path, "--output", self.work_directory / "out.jsonl", "--workers", worker_count]
        return self.measure_command("label", "--model", model_path, *flags, run_count=run_count)

    def measure_startup(self, model_path: Path, *, worker_count: int = 1) -> ResourceUsage:
        input_path = self.write_rows([{"text": WARMUP_TEXT}])
        return self.measure_labeling(model_path, input_path, worker_count=worker_count, run_count=DEFAULT_RUN_COUNT)

    def measure_labeling_cpu_seconds(self, model_path: Path, input_path: Path, *, run_count: int = DEFAULT_RUN_COUNT) -> float:
        """Returns the CPU time of labeling with one worker, excluding startup."""
        return self.measure_labeling(model_path, input_path, run_count=run_count).cpu_seconds - self.measure_startup(model_path).cpu_seconds

    def measure_cpu_rate(self, model_path: Path, input_path: Path, *, run_count: int = DEFAULT_RUN_COUNT) -> float:
        return count_lines(input_path) / self.measure_labeling_cpu_seconds(model_path, input_path, run_count=run_count)

    def measure_wall_rate(self, model_path: Path, input_path: Path, worker_count: int) -> float:
        total = self.measure_labeling(model_path, input_path, worker_count=worker_count)
        startup = self.measure_startup(model_path, worker_count=worker_count)
        return count_lines(input_path) / (total.wall_seconds - startup.wall_seconds)

    def measure_replay(self, model_path: Path, input_topic: str, output_topic: str, *, worker_count: int = 1) -> ResourceUsage:
        flags = self.build_topic_flags(input_topic, output_topic)
        return self.measure_command("replay", "--model", model_path, "--workers", worker_count, *flags)

    def measure_fit(self, task_path: Path, training_path: Path, *flags: object) -> ResourceUsage:
        return self.measure_command(
            "fit", task_path, "--input", training_path, "--out", self.allocate_path(".model"), "--workers", 1, *flags
        )

    def run_peer(self, job: str, *flags: object, dataset: str = "sms") -> Json:
        """Runs a job of baseline.py and returns its measurements. The weights of the tuned jobs are fitted on first use."""
        if job in ("tuned", "tuned-votes") and dataset not in self._prepared_datasets:
            # The number of training rows does not affect the labeling rate.
            training_path = self.write_rows(self.read_rows(dataset, "train", 100 if dataset == "imdb" else 1000))
            self.run_peer("prepare", "--input", training_path, dataset=dataset)
            self._prepared_datasets.add(dataset)
        common_flags = ["--dataset", dataset, "--models", self.work_directory / "peers", "--output", self.work_directory / "peer.jsonl"]
        if job in ("prepare", "tuned"):
            installation = self.run_command("setup", "--model", INT8_MODEL_PATH)
            common_flags += ["--encoder", Path(installation["graph"]).parent.parent]
        measurements: Json = json.loads(run_script("baseline.py", job, self.data_directory, *common_flags, *flags) or "{}")
        return measurements

    def measure_peer_rate(self, job: str, *flags: object, dataset: str = "sms") -> float:
        return float(self.run_peer(job, *flags, dataset=dataset)["records_per_cpu_s"])

    def run_kafka_client(self, *arguments: object) -> str:
        return run_script("kafka_client.py", self.brokers, *arguments)

    def create_topics(self, topic_count: int, partition_count: int = 4) -> list[str]:
        topics = [f"speed-{uuid.uuid4()}" for _ in range(topic_count)]
        self.run_kafka_client("create", partition_count, *topics)
        return topics

    def build_topic_flags(self, input_topic: str, output_topic: str) -> list[str]:
        return ["--brokers", self.brokers, "--topic", input_topic, "--out-topic", output_topic]

    def write_distinct_texts(self, texts: Iterable[str], excluded_texts: Iterable[str] = ()) -> Path:
        excluded = set(excluded_texts)
        return self.write_rows({"id": str(i), "text": text} for i, text in enumerate(dict.fromkeys(texts)) if text not in excluded)

    def write_tweets(self, max_rows: int | None = None) -> Path:
        return self.write_distinct_texts(row["text"] for row in self.read_rows("tweets", "train", max_rows))

    def fit_sms_model(self, **model_settings: object) -> Path:
        return self.fit_model(self.write_task(self.build_regex_task("sms", **model_settings)), self.write_training_rows("sms"))

    def fit_representative_models(self) -> dict[str, tuple[Path, int]]:
        """Returns, by table title, a model path and a base input size in tweets that is scaled to the model's throughput."""
        conll_path = self.write_rows({"text": " ".join(row["tokens"])} for row in self.read_rows("conll2003", "valid"))
        return {
            "`naive-bayes`": (self.fit_sms_model(classes="naive-bayes"), 10_000),
            "`fused` classes": (self.fit_sms_model(), 10_000),
            "`weanf-s`": (self.fit_sms_model(classes="weanf-s"), 500),
            "18 LFs, `fused` spans": (self.fit_model(self.write_news_task(use_raw_text=True), conll_path), 1000),
        }

    @contextmanager
    def use_empty_vector_cache(self) -> Iterator[None]:
        """Sets XDG_CACHE_HOME to a directory that links to every entry of the current cache except the vectors."""
        original_directory = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        temporary_directory = self.allocate_path()
        (temporary_directory / "weakstream").mkdir(parents=True)
        for entry in (original_directory / "weakstream").iterdir():
            if entry.name != "vectors":
                (temporary_directory / "weakstream" / entry.name).symlink_to(entry)
        os.environ["XDG_CACHE_HOME"] = str(temporary_directory)
        try:
            yield
        finally:
            os.environ["XDG_CACHE_HOME"] = str(original_directory)
