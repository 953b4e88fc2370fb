"""Measures multi-label tasks, class hierarchies and target precision, and updates their tables in docs/accuracy.md."""

import random
import re
from collections.abc import Callable
from pathlib import Path

from harness import Harness, Json, build_argument_parser, remove_gold
from tables import format_percent

PAGE = "accuracy.md"
# The parent of a banking77 intent is the first whose pattern occurs in the intent's name. Each pattern is also an LF for its parent.
PARENT_PATTERNS = {
    "top_ups": r"top(ping)?.?up",
    "transfers": r"transfer|beneficiary",
    "cash": r"cash|atm",
    "currencies": r"exchange|currenc",
    "identity": r"verif|identity",
    "cards": r"card|\bpin|contactless",
}
SIMULATED_PARENT_ACCURACY = 0.9


def read_emotion_rows(harness: Harness, split: str, max_rows: int | None = None) -> list[Json]:
    return [{"text": row["text"], "label": row["labels"]} for row in harness.read_rows("goemotions", split, max_rows)]


def build_emotion_task(harness: Harness, class_count: int | None = None) -> Json:
    """Returns the multi-label task of goemotions, or that of its first class_count classes."""
    task = harness.build_regex_task("goemotions")
    classes = task["classes"][:class_count]
    return {"classes": classes, "multi_label": True, "lfs": [lf for lf in task["lfs"] if lf["label"] in classes]}


def build_intent_task(harness: Harness) -> Json:
    """Returns the banking77 task whose only sources are the class names."""
    classes = harness.read_metadata("banking77")["classes"]
    return {"classes": classes, "lfs": [{"name": name, "label": name, "similar_to": name.replace("_", " ").lower()} for name in classes]}


def find_parent(intent: str) -> str:
    return next((parent for parent, pattern in PARENT_PATTERNS.items() if re.search(pattern, intent.replace("_", " "))), "account")


def benchmark_multi_label(harness: Harness, split: str) -> None:
    task_path = harness.write_task(build_emotion_task(harness))
    training_rows = read_emotion_rows(harness, "train")
    training_path = harness.write_rows(map(remove_gold, training_rows))
    test_path = harness.write_rows(read_emotion_rows(harness, split))
    rows = []
    for model, gold_count in [("majority", 0), ("fused", 0), ("fused", 200), ("fused", 1000), ("fused", 5000)]:
        flags = ["--gold", harness.write_rows(training_rows[:gold_count])] if gold_count else []
        report = harness.compare_models(task_path, training_path, test_path, [model], *flags)[model]
        scores = [format_percent(report[metric]) for metric in ("micro_f1", "macro_f1", "average_precision", "calibration_error")]
        rows.append([f"`{model}`", f"{gold_count:,}", *scores])
    harness.publish_table(
        PAGE, "multi-label", ["Model", "Gold rows", "Micro F1", "Macro F1", "Average precision", "Calibration error"], rows
    )


def benchmark_hierarchy(harness: Harness, split: str) -> None:
    task = build_intent_task(harness)
    classes_by_parent: dict[str, list[str]] = {}
    for name in task["classes"]:
        classes_by_parent.setdefault(find_parent(name), []).append(name)
    generator = random.Random(0)

    def add_simulated_vote(row: Json) -> Json:
        parent = find_parent(row["label"])
        if generator.random() >= SIMULATED_PARENT_ACCURACY:
            parent = generator.choice([other for other in classes_by_parent if other != parent])
        return {**row, "menu": parent}

    training_rows = [add_simulated_vote(row) for row in harness.read_rows("banking77", "train", 3000)]
    training_path = harness.write_rows(map(remove_gold, training_rows))
    test_path = harness.write_rows(map(add_simulated_vote, harness.read_rows("banking77", split)))
    gold_path = harness.write_rows(training_rows[:1000])
    parent_lfs_by_title = {
        "None": [],
        "Six patterns": [{"name": parent, "label": parent, "regex": pattern} for parent, pattern in PARENT_PATTERNS.items()],
        "A simulated field, 90% correct": [{"name": "menu", "field": "menu"}],
    }
    rows = []
    for title, parent_lfs in parent_lfs_by_title.items():
        task_path = harness.write_task({"classes": classes_by_parent, "lfs": task["lfs"] + parent_lfs})
        row = [title]
        for flags in ([], ["--gold", gold_path]):
            report = harness.compare_models(task_path, training_path, test_path, ["fused"], *flags)["fused"]
            row += [format_percent(report["accuracy"]), format_percent(report["parent_accuracy"])]
        rows.append(row)
    header = ["Parent LFs", "Accuracy", "Parent accuracy", "Accuracy, with 1,000 gold rows", "Parent accuracy, with them"]
    harness.publish_table(PAGE, "hierarchy", header, rows)


def benchmark_target_precision(harness: Harness, split: str) -> None:
    def measure_targets(title: str, task: Json, training_rows: list[Json], test_path: Path, cases: list[tuple[int, float]]) -> None:
        arguments = [harness.write_task(task), "--input", harness.write_rows(map(remove_gold, training_rows))]
        for gold_count, target in cases:
            model_path, gold_path = harness.allocate_path(".model"), harness.write_rows(training_rows[:gold_count])
            harness.run_command("fit", *arguments, "--gold", gold_path, "--target-precision", target, "--out", model_path)
            report = harness.run_command("eval", "--model", model_path, "--input", test_path)
            rows.append([title, f"{gold_count:,}", *map(format_percent, (target, report["micro_precision"], report["micro_recall"]))])

    rows: list[list[str]] = []
    intent_rows, intent_test_path = harness.read_rows("banking77", "train"), harness.get_split_path("banking77", split)
    measure_targets("banking77", build_intent_task(harness), intent_rows, intent_test_path, [(300, 0.95), (1000, 0.95)])
    emotion_test_path = harness.write_rows(read_emotion_rows(harness, split))
    measure_targets("goemotions", build_emotion_task(harness), read_emotion_rows(harness, "train"), emotion_test_path, [(1000, 0.7)])
    harness.publish_table(PAGE, "target-precision", ["Data set", "Gold rows", "Target", "Precision", "Recall"], rows)


SECTIONS: dict[str, Callable[[Harness, str], None]] = {
    "multi-label": benchmark_multi_label,
    "hierarchy": benchmark_hierarchy,
    "target-precision": benchmark_target_precision,
}


def main() -> None:
    parser = build_argument_parser(__doc__, SECTIONS)
    parser.add_argument("--validation", action="store_true", help="score the validation splits, and only print the tables")
    options = parser.parse_args()
    options.print_only |= options.validation
    harness = Harness(options)
    for section in options.sections:
        SECTIONS[section](harness, "valid" if options.validation else "test")


if __name__ == "__main__":
    main()
