"""Measures the default span model, its correction head and examples/pii, and updates their tables in docs/models.md.

The section pii requires pii/{train,test}.jsonl, the first 1,000 and the other 500 records of synth_dataset_v2.json of
Microsoft's presidio-research, with `text` and `spans`. The section presidio also requires bench/requirements/presidio.txt.
"""

import json
import random
import subprocess
from collections.abc import Callable
from pathlib import Path

from harness import DATASET_TITLES, REPOSITORY_ROOT, SPAN_DATASET_TRAINING_SPLITS, Harness, Json, build_argument_parser, remove_gold
from tables import format_percent

PAGE = "models.md"
# The LFs of examples/news, fitted on CoNLL's validation or training split.
NEWS, LARGE_NEWS = "18 LFs", "18 LFs, fitted on train"
DATASETS = [*SPAN_DATASET_TRAINING_SPLITS, NEWS]
SETTINGS_BY_TITLE: dict[str, Json] = {
    "`spans: majority`": {"spans": "majority"},
    "`encoder: none`": {"encoder": "none"},
    "`encoder_layers: 0`": {"encoder_layers": 0},
    "Default": {},
}
GOLD_TOKEN_COUNT = 4000
FORMAT_ENTITIES = ("EMAIL_ADDRESS", "CREDIT_CARD", "IBAN_CODE", "IP_ADDRESS")
PII_DIRECTORY = REPOSITORY_ROOT / "examples/pii"


def get_corpus(dataset: str) -> str:
    return "conll2003" if dataset in (NEWS, LARGE_NEWS) else dataset


def read_training_rows(harness: Harness, dataset: str) -> list[Json]:
    """Returns the rows of the split that dataset is fitted on, in a seeded random order."""
    rows = harness.read_rows(get_corpus(dataset), SPAN_DATASET_TRAINING_SPLITS[get_corpus(dataset)])
    random.Random(1).shuffle(rows)
    return rows


def score_model(harness: Harness, dataset: str, settings: Json, *flags: object, row_count: int | None = None) -> str:
    """Fits on the first row_count training rows, and returns the span F1 on the test split."""
    if dataset in (NEWS, LARGE_NEWS):
        task_path = harness.write_file(".yaml", f"{harness.write_news_task().read_text(encoding='utf-8')}\nmodel: {json.dumps(settings)}\n")
    else:
        task_path = harness.write_task(harness.build_stored_votes_task(dataset, **settings))
    training_path = harness.data_directory / "conll2003/train.conll"
    if dataset != LARGE_NEWS:
        training_path = harness.write_rows(map(remove_gold, read_training_rows(harness, dataset)[:row_count]))
    model_path = harness.allocate_path(".model")
    harness.run_command("fit", task_path, "--input", training_path, "--out", model_path, *flags)
    report = harness.run_command("eval", "--model", model_path, "--input", harness.get_split_path(get_corpus(dataset), "test"))
    return format_percent(report["span_f1"])


def format_header(title: str) -> list[str]:
    return [title, *(DATASET_TITLES.get(dataset, dataset) for dataset in DATASETS)]


def evaluate_settings(harness: Harness) -> None:
    datasets = [*DATASETS, LARGE_NEWS]
    rows = [[title, *(score_model(harness, dataset, settings) for dataset in datasets)] for title, settings in SETTINGS_BY_TITLE.items()]
    harness.publish_table(PAGE, "span-settings", [*format_header("Span F1"), LARGE_NEWS], rows)


def evaluate_small_samples(harness: Harness) -> None:
    rows = [
        [
            f"{row_count} records",
            *(
                " / ".join(score_model(harness, dataset, settings, row_count=row_count) for settings in ({}, {"spans": "majority"}))
                for dataset in DATASETS
            ),
        ]
        for row_count in (50, 300)
    ]
    harness.publish_table(PAGE, "span-small-samples", format_header("Default / majority vote"), rows)


def write_gold_sample(harness: Harness, dataset: str) -> Path:
    rows = []
    token_count = 0
    for row in read_training_rows(harness, dataset):
        if token_count < GOLD_TOKEN_COUNT:
            rows.append(row)
            token_count += len(row["tokens"])
    return harness.write_rows(rows)


def evaluate_correction(harness: Harness) -> None:
    other_corpora = {"conll2003": "wikigold", "wikigold": "conll2003", NEWS: "wikigold"}
    rows = [
        [
            title,
            *(
                score_model(harness, dataset, {}, "--gold", write_gold_sample(harness, corpora[dataset])) if dataset in corpora else ""
                for dataset in DATASETS
            ),
        ]
        for title, corpora in (("The same corpus", {dataset: dataset for dataset in DATASETS}), ("Another corpus", other_corpora))
    ]
    harness.publish_table(PAGE, "span-correction", format_header(f"{GOLD_TOKEN_COUNT:,} gold tokens from"), rows)


def count_leaked_values(harness: Harness, model_path: Path) -> int:
    """Returns the number of test values of FORMAT_ENTITIES that the output contains, whether or not the model found them."""
    command = harness.build_command("label", "--model", model_path, "--input", harness.get_split_path("pii", "test"))
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return sum(
        row["text"][span["start"] : span["end"]] in line
        for row, line in zip(harness.read_rows("pii", "test"), lines, strict=True)
        for span in row["spans"]
        if span["label"] in FORMAT_ENTITIES
    )


def evaluate_pii_example(harness: Harness) -> None:
    rows = []
    for title, path in (("Its generated text", PII_DIRECTORY / "messages.jsonl"), ("The train split", harness.write_training_rows("pii"))):
        model_path = harness.fit_model(PII_DIRECTORY, path)
        report = harness.run_command("eval", "--model", model_path, "--input", harness.get_split_path("pii", "test"))
        scores = {score["label"]: score for score in report["entities"]}
        recalls = [format_percent(scores[entity]["recall"]) for entity in FORMAT_ENTITIES]
        f1_scores = [format_percent(scores[entity]["f1"]) for entity in ("PHONE_NUMBER", "PERSON")]
        rows.append([title, *recalls, count_leaked_values(harness, model_path), *f1_scores])
    header = ["Fitted on", "Email recall", "Card recall", "IBAN recall", "IP recall", "Of those, in the output", "Phone F1", "Person F1"]
    harness.publish_table(PAGE, "pii", header, rows)


def evaluate_presidio(harness: Harness) -> None:
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import SpacyNlpEngine

    analyzer = AnalyzerEngine(nlp_engine=SpacyNlpEngine([{"lang_code": "en", "model_name": "en_core_web_sm"}]))
    common_count = total_count = 0
    for row in harness.read_rows("pii", "test"):
        expected = {(span["start"], span["end"]) for span in row["spans"] if span["label"] == "PERSON"}
        actual = {(result.start, result.end) for result in analyzer.analyze(row["text"], "en", ["PERSON"])}
        common_count += len(expected & actual)
        total_count += len(expected) + len(actual)
    rows = [["Presidio, with spaCy's `en_core_web_sm`", format_percent(2 * common_count / total_count)]]
    harness.publish_table(PAGE, "presidio", ["Supervised baseline", "Person F1"], rows)


SECTIONS: dict[str, Callable[[Harness], None]] = {
    "settings": evaluate_settings,
    "small-samples": evaluate_small_samples,
    "correction": evaluate_correction,
    "pii": evaluate_pii_example,
    "presidio": evaluate_presidio,
}


def main() -> None:
    options = build_argument_parser(__doc__, SECTIONS).parse_args()
    harness = Harness(options)
    for section in options.sections:
        SECTIONS[section](harness)


if __name__ == "__main__":
    main()
