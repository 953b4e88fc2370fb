"""The sections of speed.py that compare weakstream with a Python peer on the same input."""

import random
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from harness import DATASET_TITLES, IMDB_TRAINING_ROW_COUNT, REPOSITORY_ROOT, Json
from readers import read_conll_sentences
from sources import INTENT_DATASET, build_class_name_task
from timing import PAGE, SpeedHarness, count_lines, measure_interleaved, run_script

FIT_ROW_COUNT = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Rates are in records per CPU-second. peer_rate is None if the peers are disabled."""

    workload: str
    details: str = ""
    peer_name: str
    rate: float
    peer_rate: float | None

    @property
    def speedup(self) -> float | None:
        return None if self.peer_rate is None else self.rate / self.peer_rate


def compare_rates(
    harness: SpeedHarness,
    workload: str,
    peer_name: str,
    measure_rate: Callable[[], float],
    measure_peer_rate: Callable[[], float],
    round_count: int,
) -> Comparison:
    rates = measure_interleaved([measure_rate, measure_peer_rate] if harness.runs_peers else [measure_rate], round_count)
    return Comparison(workload=workload, peer_name=peer_name, rate=rates[0], peer_rate=rates[1] if harness.runs_peers else None)


def compare_file_labeling(
    harness: SpeedHarness,
    workload: str,
    peer_job: str,
    model_path: Path,
    input_path: Path,
    *,
    round_count: int,
    peer_input_path: Path | None = None,
) -> Comparison:
    return compare_rates(
        harness,
        workload,
        peer_job,
        lambda: harness.measure_cpu_rate(model_path, input_path, run_count=1),
        lambda: harness.measure_peer_rate(peer_job, "--input", peer_input_path or input_path),
        round_count,
    )


def benchmark_votes(harness: SpeedHarness) -> Iterator[Comparison]:
    model_path = harness.fit_sms_model(classes="naive-bayes")
    workload = "SMS patterns on tweets, file to file"
    yield compare_file_labeling(harness, workload, "tuned-votes", model_path, harness.write_tweets(), round_count=15)


def benchmark_kafka_votes(harness: SpeedHarness) -> Iterator[Comparison]:
    model_path = harness.fit_sms_model(classes="naive-bayes")
    tweets_path = harness.write_tweets()
    input_topic, output_topic, empty_topic = harness.create_topics(3)
    harness.run_kafka_client("produce", tweets_path, input_topic)

    def measure_rate() -> float:
        total, startup = (harness.measure_replay(model_path, topic, output_topic) for topic in (input_topic, empty_topic))
        return count_lines(tweets_path) / (total.cpu_seconds - startup.cpu_seconds)

    def measure_peer_rate() -> float:
        return harness.measure_peer_rate("tuned-votes", *harness.build_topic_flags(input_topic, output_topic))

    yield compare_rates(harness, "SMS patterns on tweets, Kafka to Kafka", "tuned-votes", measure_rate, measure_peer_rate, round_count=5)


def compare_in_domain_labeling(
    harness: SpeedHarness,
    dataset: str,
    *,
    family: str = "fused",
    max_split_rows: int | None = None,
    round_count: int,
    additional_lfs: Sequence[Json] = (),
) -> Comparison:
    """Compares a class model with the tuned peer on the validation and test texts of the model's training dataset."""
    task = harness.build_stored_votes_task(dataset, classes=family)
    # The peer evaluates every LF that has a pattern, so those LFs must not read stored votes.
    regex_lfs = {lf["name"]: lf for lf in harness.build_regex_task(dataset)["lfs"]}
    task["lfs"] = [*(regex_lfs.get(lf["name"], lf) for lf in task["lfs"]), *additional_lfs]
    model_path = harness.fit_model(harness.write_task(task), harness.write_training_rows(dataset))

    training_texts = {row["text"] for row in harness.read_rows(dataset, "train", IMDB_TRAINING_ROW_COUNT)}
    rows = harness.read_rows(dataset, "valid", max_split_rows) + harness.read_rows(dataset, "test", max_split_rows)
    input_path = harness.write_rows({row["text"]: row for row in rows if row["text"] not in training_texts}.values())
    first_row_path = harness.write_rows(rows[:1])

    def measure_rate() -> float:
        total, startup = (harness.measure_labeling(model_path, path) for path in (input_path, first_row_path))
        return count_lines(input_path) / (total.cpu_seconds - startup.cpu_seconds)

    def measure_peer_rate() -> float:
        return harness.measure_peer_rate("tuned", "--input", input_path, dataset=dataset)

    workload = f"{'Default class' if family == 'fused' else 'Flow'} model, {DATASET_TITLES[dataset]}"
    return compare_rates(harness, workload, "tuned", measure_rate, measure_peer_rate, round_count)


def benchmark_classes(harness: SpeedHarness) -> Iterator[Comparison]:
    yield compare_in_domain_labeling(harness, "trec", round_count=7)
    yield compare_in_domain_labeling(harness, "imdb", max_split_rows=250, round_count=3)
    yield compare_in_domain_labeling(harness, "youtube", round_count=7)
    name_lfs = build_class_name_task(harness)["lfs"]
    intent_comparison = compare_in_domain_labeling(harness, INTENT_DATASET, round_count=3, additional_lfs=name_lfs)
    yield replace(intent_comparison, details=f", {len(name_lfs)} classes")
    small_path = harness.write_tweets(2000)
    large_path = harness.write_tweets(30_000)
    workload = "Default class model, SMS task on tweets"
    yield compare_file_labeling(harness, workload, "tuned", harness.fit_sms_model(), large_path, round_count=3, peer_input_path=small_path)


def benchmark_flows(harness: SpeedHarness) -> Iterator[Comparison]:
    """A flow embeds every record, with all six layers."""
    model_path = harness.fit_sms_model(classes="weanf-s")
    yield compare_file_labeling(harness, "Flow model, tweets", "tuned", model_path, harness.write_tweets(2000), round_count=3)
    yield compare_in_domain_labeling(harness, "trec", family="weanf-s", round_count=5)
    yield compare_in_domain_labeling(harness, "imdb", family="weanf-s", max_split_rows=100, round_count=3)


def get_conll_path(harness: SpeedHarness, split: str) -> Path:
    return harness.data_directory / f"conll2003/{split}.conll"


def read_conll_texts(harness: SpeedHarness, *splits: str) -> list[str]:
    return [text for split in splits for text in read_conll_sentences(get_conll_path(harness, split))]


def benchmark_spans(harness: SpeedHarness) -> Iterator[Comparison]:
    training_texts = read_conll_texts(harness, "valid")
    training_path = harness.write_rows({"text": text} for text in training_texts)
    task_source = harness.write_news_task(use_raw_text=True).read_text(encoding="utf-8")
    input_path = harness.write_distinct_texts(read_conll_texts(harness, "test", "train"), excluded_texts=training_texts)
    settings_by_title = {"default span model": "", "`encoder_layers: 0`": "encoder_layers: 0", "`encoder: none`": "encoder: none"}
    measurements: list[Callable[[], float]] = []
    for settings in settings_by_title.values():
        model_path = harness.fit_model(harness.write_file(".yaml", f"{task_source}\nmodel: {{{settings}}}\n"), training_path)
        measurements.append(partial(harness.measure_cpu_rate, model_path, input_path))
    if harness.runs_peers:
        harness.run_peer("fit-spans", "--input", get_conll_path(harness, "valid"))
        measurements.append(lambda: harness.measure_peer_rate("spans", "--input", input_path))
    rates = measure_interleaved(measurements, 3)
    rows = [[title, f"{rate:,.0f}"] for title, rate in zip(settings_by_title, rates, strict=False)]
    harness.publish_table("models.md", "span-rates", ["18 LFs on CoNLL", "Records per CPU-second"], rows)
    for title, rate in zip(settings_by_title, rates, strict=False):
        workload = f"POS tags, 18 LFs and {title}, CoNLL"
        yield Comparison(workload=workload, peer_name="spans", rate=rate, peer_rate=rates[-1] if harness.runs_peers else None)


def benchmark_default_span_fit(harness: SpeedHarness) -> None:
    training_path = harness.write_rows({"text": text} for text in read_conll_texts(harness, "train"))
    usage = harness.measure_fit(harness.write_news_task(use_raw_text=True), training_path)
    row = ["18 LFs, CoNLL train", f"{count_lines(training_path):,}", f"{usage.cpu_seconds:.1f}", f"{usage.peak_megabytes:,.0f}"]
    harness.publish_table(PAGE, "fit-default-spans", ["Fit of the default span model", "Records", "CPU seconds", "Peak MB"], [row])


def benchmark_span_fit(harness: SpeedHarness) -> Iterator[Comparison]:
    task_source = harness.write_news_task(use_raw_text=True).read_text(encoding="utf-8")
    training_path = harness.write_rows({"text": text} for text in read_conll_texts(harness, "valid"))

    def measure_fit_seconds(model: str) -> float:
        return harness.measure_fit(harness.write_file(".yaml", f"{task_source}\nmodel: {{spans: {model}}}\n"), training_path).cpu_seconds

    # The peer's time excludes loading and voting. Subtracting a fit of majority excludes them here.
    hmm_seconds, majority_seconds = measure_interleaved([lambda: measure_fit_seconds("hmm"), lambda: measure_fit_seconds("majority")], 9)
    yield Comparison(
        workload="Fit `hmm`, CoNLL valid",
        peer_name="fit-spans",
        rate=count_lines(training_path) / (hmm_seconds - majority_seconds),
        peer_rate=harness.measure_peer_rate("fit-spans", "--input", get_conll_path(harness, "valid")) if harness.runs_peers else None,
    )


def benchmark_votes_fit(harness: SpeedHarness) -> Iterator[Comparison]:
    rows = [{"text": row["text"]} for row in harness.read_rows("sms", "train")]
    task_path = harness.write_task(harness.build_regex_task("sms", classes="naive-bayes", keep_duplicates=True))
    training_path = harness.write_rows(random.Random(1).choices(rows, k=FIT_ROW_COUNT))
    peak_memory = {}

    def measure_rate() -> float:
        usage = harness.measure_fit(task_path, training_path, "--max-rows", FIT_ROW_COUNT)
        peak_memory["weakstream"] = f"{usage.peak_megabytes:,.0f} MB"
        return FIT_ROW_COUNT / usage.cpu_seconds

    def measure_peer_rate() -> float:
        measurements = harness.run_peer("fit", "--input", harness.get_split_path("sms", "train"), "--rows", FIT_ROW_COUNT)
        peak_memory["peer"] = f"peer {measurements['peak_rss_mb']:,} MB"
        return float(measurements["records_per_cpu_s"])

    comparison = compare_rates(harness, "Fit `naive-bayes`, 1M x 73", "fit", measure_rate, measure_peer_rate, round_count=3)
    yield replace(comparison, details=f", with reading and voting ({'; '.join(peak_memory.values())})")


def benchmark_training_step(harness: SpeedHarness) -> Iterator[Comparison]:
    """Runs a Go benchmark of this checkout; --binary has no effect on it."""

    def measure_rate() -> float:
        command = ["go", "test", "./infer/flow", "-run", "^$", "-bench", "TrainingStep/paper", "-cpu", "1", "-benchtime", "50x"]
        output = subprocess.check_output(command, cwd=REPOSITORY_ROOT, text=True)
        return 1e9 / float(output.split(" ns/op")[0].split()[-1])

    workload = "Training steps of a paper-size flow"
    yield compare_rates(harness, workload, "torch_step.py", measure_rate, lambda: 1 / float(run_script("torch_step.py")), round_count=1)
