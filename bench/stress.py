"""Compares the default class model with majority vote on perturbed copies of the datasets, and updates docs/accuracy.md.

Each case is fitted on at most 4,000 training rows. It is evaluated on the validation split and a held-out quarter of the
training split, oversampled to the class distribution of the training rows. No test split is read.
"""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from statistics import mean
from typing import Literal

from harness import Harness, Json, build_argument_parser, remove_gold
from majority_vote import compute_majority_accuracy
from stress_cases import Case, count_labels, generate_cases
from tables import format_percent

type Supervision = Literal["none", "prior", "gold"]

PAGE = "accuracy.md"
GOLD_ROW_COUNT = 50
# Lower seeds were used to select model settings. Reported results must use seeds that were not.
FIRST_REPORTED_SEED = 16
SUPERVISION_TITLES: dict[Supervision, str] = {"none": "no supervision", "prior": "`class_prior`", "gold": "50 gold rows"}
HEADER = [
    "Cases (count; fallbacks)",
    "Covered rows: minimum gain",
    "Cases under -1",
    "All rows: mean gain",
    "Confidence 0.9: cases with precision under 80%",
    "Minimum precision",
    "Mean coverage",
]


def evaluate_case(harness: Harness, case: Case, supervision: Supervision) -> Json:
    """Returns the evaluation report of the fused model, extended with its accuracy gains over majority vote."""
    training_rows = case.get_training_rows()
    lf_names = sorted({lf for row in training_rows + case.evaluation_rows for lf in row["votes"]})
    task: Json = {"classes": case.classes, "lfs": [{"name": lf, "field": f"votes.{lf}"} for lf in lf_names]}
    paths = [harness.write_rows(map(remove_gold, training_rows)), harness.write_rows(case.evaluation_rows)]
    flags: list[object] = ["--workers", 1]
    if supervision == "prior":
        counts = count_labels(training_rows)
        task["class_prior"] = {label: (counts[label] + 1) / (counts.total() + len(case.classes)) for label in case.classes}
    elif supervision == "gold":
        paths.append(harness.write_rows(training_rows[:GOLD_ROW_COUNT]))
        flags += ["--gold", paths[-1]]
    report = harness.compare_models(harness.write_task(task), paths[0], paths[1], ["fused"], *flags)["fused"]
    for path in paths:
        path.unlink()

    # The fallback model is majority vote, so its expected gain under the same tie-breaking is 0.
    if report["coverage"] < 1:
        return report | {"is_fallback": True, "gain": 0, "covered_gain": 0}
    covered_rows = [row for row in case.evaluation_rows if row["votes"]]
    return report | {
        "is_fallback": False,
        "gain": report["accuracy"] - compute_majority_accuracy(case.evaluation_rows, case.classes),
        "covered_gain": report["voted_accuracy"] - compute_majority_accuracy(covered_rows, case.classes),
    }


def evaluate_cases(harness: Harness, seeds: range, supervision: Supervision) -> list[Json]:
    with ThreadPoolExecutor(2) as executor:
        return [
            report
            for seed in seeds
            for report in executor.map(
                lambda case: evaluate_case(harness, case, supervision) | {"category": case.category}, generate_cases(harness, seed)
            )
        ]


def summarize_reports(title: str, reports: list[Json]) -> list[object]:
    precisions = [report["confident_precision"] for report in reports if report["confident_share"] > 0]
    return [
        f"{title} ({len(reports)}; {sum(report['is_fallback'] for report in reports)})",
        format_percent(min(report["covered_gain"] for report in reports)),
        sum(report["covered_gain"] < -0.01 for report in reports),
        format_percent(mean(report["gain"] for report in reports)),
        f"{sum(precision < 0.8 for precision in precisions)} of {len(precisions)}",
        format_percent(min(precisions)) if precisions else "none",
        format_percent(mean(report["confident_share"] for report in reports)),
    ]


def evaluate_unsupervised(harness: Harness, seeds: range) -> None:
    reports = evaluate_cases(harness, seeds, "none")
    reports_by_category = defaultdict(list)
    for report in reports:
        reports_by_category[report["category"]].append(report)
    rows = [summarize_reports(category, category_reports) for category, category_reports in reports_by_category.items()]
    harness.publish_table(PAGE, "stress", HEADER, [*rows, summarize_reports("**all**", reports)])


def evaluate_supervised(harness: Harness, seeds: range) -> None:
    rows = [summarize_reports(title, evaluate_cases(harness, seeds[:1], supervision)) for supervision, title in SUPERVISION_TITLES.items()]
    harness.publish_table(PAGE, "stress-supervised", HEADER, rows)


SECTIONS = {"unsupervised": evaluate_unsupervised, "supervised": evaluate_supervised}


def main() -> None:
    parser = build_argument_parser(__doc__, SECTIONS)
    parser.add_argument("--seed-count", type=int, default=6, help="number of consecutive seeds; supervised uses only the first")
    parser.add_argument("--first-seed", type=int, default=FIRST_REPORTED_SEED, help="use a lower value when selecting model settings")
    options = parser.parse_args()
    harness = Harness(options)
    for section in options.sections:
        SECTIONS[section](harness, range(options.first_seed, options.first_seed + options.seed_count))


if __name__ == "__main__":
    main()
