"""Evaluates the class model with phrases, gold, a fit-only source, a prior and a default class, and updates docs/accuracy.md."""

import json
import random
import subprocess
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, mean

from accuracy import PAGE, SEEDS, SPOUSE_PAIR_SETTINGS, format_headings
from harness import CLASS_DATASET_METRICS, IMDB_TRAINING_ROW_COUNT, Harness, Json, build_argument_parser, remove_gold
from readers import read_lines
from tables import format_percent

INTENT_DATASET = "banking77"
EXAMPLES_PER_CLASS = 5
GOLD_ROW_COUNTS = (300, 1000, 3000)
GOLD_ONLY_ROW_COUNT = 1000
UNRELATED_ROW_COUNT = 2000
SOURCE_ACCURACY = 0.85
SOURCE_COVERAGE = 0.1


def build_phrase_task(phrases_by_class: dict[str, list[str]]) -> Json:
    lfs = [{"name": f"phrases{i}", "label": label, "similar_to": phrases} for i, (label, phrases) in enumerate(phrases_by_class.items())]
    return {"classes": list(phrases_by_class), "lfs": lfs}


def build_class_name_task(harness: Harness) -> Json:
    """Returns the intent task whose only phrase for each class is its name."""
    return build_phrase_task({label: [label.lower().replace("_", " ")] for label in harness.read_metadata(INTENT_DATASET)["classes"]})


def build_example_task(harness: Harness, seed: int) -> Json:
    """Returns the intent task whose phrases are random training texts of each class."""
    rows = harness.read_rows(INTENT_DATASET, "train")
    rng = random.Random(seed)
    return build_phrase_task(
        {
            label: rng.sample([row["text"] for row in rows if row["label"] == label], EXAMPLES_PER_CLASS)
            for label in harness.read_metadata(INTENT_DATASET)["classes"]
        }
    )


def fit_intent_model(harness: Harness, task: Json, gold_row_count: int = 0) -> Path:
    """The gold rows are the first of the training split, which is shuffled."""
    flags = ["--gold", harness.write_rows(harness.read_rows(INTENT_DATASET, "train", gold_row_count))] if gold_row_count else []
    model_path = harness.allocate_path(".model")
    harness.run_command(
        "fit", harness.write_task(task), "--input", harness.write_training_rows(INTENT_DATASET), "--out", model_path, *flags
    )
    return model_path


def evaluate_model(harness: Harness, model_path: Path, dataset: str) -> Json:
    return harness.run_command("eval", "--model", model_path, "--input", harness.get_split_path(dataset, "test"))


def evaluate_intents(harness: Harness) -> None:
    def compute_row(title: str, tasks: list[Json], gold_row_count: int = 0) -> list[str]:
        reports = [
            evaluate_model(harness, fit_intent_model(harness, task, gold_row_count=gold_row_count), INTENT_DATASET) for task in tasks
        ]
        keys = ("accuracy", "calibration_error", "confident_share", "confident_precision", "triaged")
        return [title, *(format_percent(mean(report[key] for report in reports)) for key in keys)]

    name_task = build_class_name_task(harness)
    rows = [
        compute_row("Class names", [name_task]),
        compute_row(
            f"{EXAMPLES_PER_CLASS} examples per class, mean of {len(SEEDS)} samples", [build_example_task(harness, s) for s in SEEDS]
        ),
        *(compute_row(f"Class names and {count:,} gold rows", [name_task], count) for count in GOLD_ROW_COUNTS),
        compute_row(f"{GOLD_ONLY_ROW_COUNT:,} gold rows and no LFs", [{"classes": name_task["classes"]}], GOLD_ONLY_ROW_COUNT),
    ]
    header = ["Banking77", "Accuracy", "Calibration error", "Coverage at confidence 0.9", "Its precision", "Records that skip the encoder"]
    harness.publish_table(PAGE, "intents", header, rows)


def compute_unrelated_fraction(harness: Harness, model_path: Path, input_path: Path) -> float:
    output_path = harness.allocate_path(".jsonl")
    subprocess.run(harness.build_command("label", "--model", model_path, "--input", input_path, "--output", output_path), check=True)
    return fmean(json.loads(line)["status"] == "unrelated" for line in read_lines(output_path))


def evaluate_unrelated(harness: Harness) -> None:
    model_path = fit_intent_model(harness, build_class_name_task(harness) | {"model": {"reject_unrelated": True}})
    input_paths = {
        f"{UNRELATED_ROW_COUNT:,} tweets": harness.write_rows(harness.read_rows("tweets", "train", UNRELATED_ROW_COUNT)),
        "The test split": harness.get_split_path(INTENT_DATASET, "test"),
    }
    rows = [[title, format_percent(compute_unrelated_fraction(harness, model_path, path))] for title, path in input_paths.items()]
    harness.publish_table(PAGE, "unrelated", ["Input", "Rejected as unrelated"], rows)


def add_simulated_source(rows: list[Json], classes: list[str], seed: int) -> list[Json]:
    """Replaces the gold by the field "source", which a random SOURCE_COVERAGE of the rows have. Its errors are uniform."""
    rng = random.Random(seed)
    annotated_rows = [remove_gold(row) for row in rows]
    for index in rng.sample(range(len(rows)), round(SOURCE_COVERAGE * len(rows))):
        other_classes = [label for label in classes if label != rows[index]["label"]]
        annotated_rows[index]["source"] = rows[index]["label"] if rng.random() < SOURCE_ACCURACY else rng.choice(other_classes)
    return annotated_rows


def compute_source_column(harness: Harness, dataset: str) -> list[str]:
    task: Json = harness.build_stored_votes_task(dataset) | (SPOUSE_PAIR_SETTINGS if dataset == "spouse" else {})
    training_rows = harness.read_rows(dataset, "train", IMDB_TRAINING_ROW_COUNT if dataset == "imdb" else None)

    def compute_score(task_overrides: Json, rows: list[Json]) -> float:
        model_path = harness.fit_model(harness.write_task(task | task_overrides), harness.write_rows(map(remove_gold, rows)))
        return float(evaluate_model(harness, model_path, dataset)[CLASS_DATASET_METRICS[dataset]])

    source_lfs = {"lfs": [*task["lfs"], {"name": "source", "field": "source", "fit_only": True}]}
    validation_counts = Counter(row["label"] for row in harness.read_rows(dataset, "valid"))
    scores = [
        compute_score({}, training_rows),
        mean(compute_score(source_lfs, add_simulated_source(training_rows, task["classes"], seed)) for seed in SEEDS),
        compute_score(
            {"class_prior": {label: count / validation_counts.total() for label, count in validation_counts.items()}}, training_rows
        ),
    ]
    return list(map(format_percent, scores))


def evaluate_sources(harness: Harness, datasets: list[str]) -> None:
    titles = ["LFs", f"With the simulated source, mean of {len(SEEDS)} samples", "With `class_prior` from the validation split"]
    columns = [compute_source_column(harness, dataset) for dataset in datasets]
    harness.publish_table(PAGE, "sources", ["", *format_headings(datasets)], zip(titles, *columns, strict=True))


def evaluate_default_class(harness: Harness) -> None:
    task: Json = harness.build_regex_task("sms") | {"default_class": "ham"}
    task["lfs"] = [lf for lf in task["lfs"] if lf["label"] == "spam"]
    paths = harness.write_task(task), harness.write_training_rows("sms"), harness.get_split_path("sms", "test")
    reports = harness.compare_models(*paths, ["majority", "fused"])
    rows = []
    for model, title in {"majority": "Any spam LF matches", "fused": "`fused`"}.items():
        spam_report = next(entry for entry in reports[model]["classes"] if entry["label"] == "spam")
        rows.append([title, *(format_percent(spam_report[key]) for key in ("precision", "recall", "f1"))])
    harness.publish_table(PAGE, "default-class", ["SMS, spam class", "Precision", "Recall", "F1"], rows)


def main() -> None:
    sections: dict[str, Callable[[Harness], None]] = {
        "intents": evaluate_intents,
        "unrelated": evaluate_unrelated,
        "sources": lambda harness: evaluate_sources(harness, options.datasets),
        "default-class": evaluate_default_class,
    }
    parser = build_argument_parser(__doc__, sections)
    all_datasets = list(CLASS_DATASET_METRICS)
    parser.add_argument("--datasets", nargs="+", choices=all_datasets, default=all_datasets, help="columns of the sources section")
    options = parser.parse_args()
    harness = Harness(options)
    for section in options.sections:
        sections[section](harness)


if __name__ == "__main__":
    main()
