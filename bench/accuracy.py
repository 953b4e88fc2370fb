"""Evaluates a binary on the test splits of the public datasets, and updates the tables of docs/accuracy.md.

Only the table rows that are marked "With gold" fit on gold labels. The paper-flows section is the slowest.
"""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import mean

from harness import CLASS_DATASET_METRICS, DATASET_TITLES, SPAN_DATASET_TRAINING_SPLITS, Harness, Json, build_argument_parser
from majority_vote import compute_majority_accuracy, compute_majority_macro_f1
from stress import GOLD_ROW_COUNT
from tables import format_percent

PAGE = "accuracy.md"
SEEDS = (1, 2, 3)

# Stephan and Roth (2022), Table 3, in the order of CLASS_DATASET_METRICS.
WEANF_SCORES = {
    "majority": (56.84, 49.87, 81.66, 56.1, 61.2),
    "majority-mlp": (73.20, 29.96, 92.58, 92.41, 53.27),
    "naive-bayes-mlp": (67.79, 57.05, 88.79, 84.40, 43.00),
    "weanf-s": (73.06, 52.28, 89.08, 86.71, 67.4),
    "weanf-i": (74.08, 57.96, 89.08, 93.54, 67.8),
    "weanf-n:noisy-or": (72.96, 54.60, 90.83, 79.63, 54.8),
    "weanf-n:union": (71.98, 50.83, 91.70, 83.48, 60.2),
    "weanf-m:max": (70.16, 55.16, 85.15, 88.23, 49.8),
    "weanf-m:simplex": (63.53, 56.91, 86.03, 76.29, 25.4),
}
FLOW_MODELS = [model for model in WEANF_SCORES if model.startswith("weanf")]

# Luo (2019), Table 1: precision and recall of each LF.
LUO_LF_SCORES = [
    (96.35, 40.06), (47.68, 20.14), (31.29, 84.96), (54.05, 89.29), (60.25, 2.63), (63.15, 2.68),
    (55.41, 17.47), (57.46, 17.25), (62.06, 6.89), (51.62, 8.49), (53.15, 7.73), (15.47, 8.42),
    (16.85, 7.81), (65.20, 38.61), (82.35, 7.92), (81.48, 7.47), (96.37, 83.37), (97.82, 81.86),
]  # fmt: skip
# Luo (2019), Table 3: token F1 for PER, LOC, ORG, MISC and all entity types.
LUO_MODEL_SCORES = {
    "majority": (61, 84, 21, 65, 64),
    "naive-bayes": (42, 74, 16, 54, 51),
    "hmm-single": (22, 32, 6, 8, 19),
    "naive-bayes-class": (62, 82, 22, 64, 63),
}
# Span F1 of majority vote and the highest known published span F1, in the order of SPAN_DATASET_TRAINING_SPLITS.
PUBLISHED_SPAN_SCORES = {"published majority vote": (60.36, 52.24, "", 48.71), "best published": (69.16, 66.87, 78.74, 48.71)}

SPOUSE_PRIOR_SETTINGS = {"class_prior": {"no_spouse": 0.9, "spouse": 0.1}}
SPOUSE_PAIR_SETTINGS = {"input": {"pair": ["entity1", "entity2"]}, "default_class": "no_spouse"}

# English Web Treebank tags that are absent from the tagger's training corpus.
UNSUPPORTED_POS_TAGS = {"HYPH", "NFP", "ADD", "AFX", "GW"}
POS_TAG_ALIASES = {"-LRB-": ["(", "-LRB-"], "-RRB-": [")", "-RRB-"]}


def format_headings(datasets: Iterable[str]) -> list[str]:
    metric_titles = {"accuracy": "accuracy", "macro_f1": "macro F1"}
    return [f"{DATASET_TITLES[dataset]}, {metric_titles[CLASS_DATASET_METRICS[dataset]]}" for dataset in datasets]


def format_comparison(measured_fraction: float, published_percent: float) -> str:
    """Formats "measured / published", with the measured score in bold if it is higher."""
    emphasis = "**" if 100 * measured_fraction > published_percent else ""
    return f"{emphasis}{format_percent(measured_fraction)}{emphasis} / {published_percent}"


def format_interval(bounds: Iterable[float]) -> str:
    return " to ".join(map(format_percent, bounds))


def format_precision_recall(lf_report: Json) -> str:
    return f"{format_percent(lf_report['precision'])} / {format_percent(lf_report['recall'])}"


def get_weanf_score(model: str, dataset: str) -> float:
    return WEANF_SCORES[model][list(CLASS_DATASET_METRICS).index(dataset)]


def compute_mean_scores(harness: Harness, dataset: str, task: Json, models: Sequence[str]) -> dict[str, float]:
    """Returns each model's score on the test split, averaged over SEEDS."""
    paths = harness.write_task(task), harness.write_training_rows(dataset), harness.get_split_path(dataset, "test")
    runs = [harness.compare_models(*paths, models, "--seed", seed) for seed in SEEDS]
    return {model: mean(run[model][CLASS_DATASET_METRICS[dataset]] for run in runs) for model in models}


def compute_random_tie_break_score(harness: Harness, dataset: str) -> float:
    """Returns the expected test score of majority vote with random tie-breaking, which the WeaNF paper uses."""
    classes = harness.read_metadata(dataset)["classes"]
    rows = [
        row | {"votes": {j: classes[vote] for j, vote in enumerate(row["votes"]) if vote >= 0}}
        for row in harness.read_rows(dataset, "test")
    ]
    compute_score = compute_majority_accuracy if CLASS_DATASET_METRICS[dataset] == "accuracy" else compute_majority_macro_f1
    return compute_score(rows, classes)


def evaluate_weanf_models(harness: Harness) -> None:
    models = [*WEANF_SCORES, "naive-bayes"]
    dataset_scores = [
        compute_mean_scores(harness, dataset, harness.build_stored_votes_task(dataset), models) for dataset in CLASS_DATASET_METRICS
    ]
    prior_scores = compute_mean_scores(harness, "spouse", harness.build_stored_votes_task("spouse") | SPOUSE_PRIOR_SETTINGS, models)
    tie_break_scores = [compute_random_tie_break_score(harness, dataset) for dataset in CLASS_DATASET_METRICS]
    rows = [["`majority`, random tie-breaking", *map(format_comparison, tie_break_scores, WEANF_SCORES["majority"], strict=True), ""]]
    for model in ["majority", "naive-bayes"]:
        rows.append([f"`{model}`", *(format_percent(scores[model]) for scores in dataset_scores), format_percent(prior_scores[model])])
    for model in list(WEANF_SCORES)[1:]:
        cells = map(format_comparison, (scores[model] for scores in dataset_scores), WEANF_SCORES[model], strict=True)
        rows.append([f"`{model}`", *cells, format_percent(prior_scores[model])])
    header = ["Model: measured / paper", *format_headings(CLASS_DATASET_METRICS), "Spouse with `class_prior`"]
    harness.publish_table(PAGE, "weanf", header, rows)


def evaluate_paper_flows(harness: Harness) -> None:
    datasets = ["youtube", "sms"]

    def compute_column(dataset: str) -> list[str]:
        scores = compute_mean_scores(harness, dataset, harness.build_stored_votes_task(dataset, flow="paper"), FLOW_MODELS)
        return [format_comparison(scores[model], get_weanf_score(model, dataset)) for model in FLOW_MODELS]

    with ThreadPoolExecutor(len(datasets)) as executor:
        columns = list(executor.map(compute_column, datasets))
    rows = zip((f"`{model}`" for model in FLOW_MODELS), *columns, strict=True)
    harness.publish_table(PAGE, "paper-flows", ["With `flow: paper`: measured / paper", *format_headings(datasets)], rows)


def evaluate_luo_models(harness: Harness) -> None:
    dev_path = harness.data_directory / "conll2003/valid.conll"
    tagger_reports = harness.compare_models(harness.write_news_task(), dev_path, dev_path, ["all"], "--seed", 1)
    corpus_reports = harness.compare_models(harness.write_news_task(use_corpus_tags=True), dev_path, dev_path, ["all"], "--seed", 1)
    lf_scores = zip(corpus_reports["majority"]["lfs"], tagger_reports["majority"]["lfs"], LUO_LF_SCORES, strict=True)
    lf_rows = [
        [f"`{corpus_lf['name']}`", format_precision_recall(corpus_lf), format_precision_recall(tagger_lf), f"{precision} / {recall}"]
        for corpus_lf, tagger_lf, (precision, recall) in lf_scores
    ]
    harness.publish_table(
        PAGE, "luo-lfs", ["LF: precision / recall", "With the corpus's tags", "With the built-in tagger", "Paper"], lf_rows
    )

    model_rows = []
    for model in [*LUO_MODEL_SCORES, "hmm", "fused"]:
        report = tagger_reports[model]
        scores = [*(entity["token_f1"] for entity in report["entities"]), report["token_f1"]]
        cells = (
            map(format_comparison, scores, LUO_MODEL_SCORES[model], strict=True)
            if model in LUO_MODEL_SCORES
            else map(format_percent, scores)
        )
        model_rows.append([f"`{model}`", *cells, format_percent(report["span_f1"])])
    harness.publish_table(PAGE, "luo-models", ["Token F1: measured / paper", "PER", "LOC", "ORG", "MISC", "All", "Span F1"], model_rows)


def evaluate_span_models(harness: Harness) -> None:
    models = ["majority", "hmm"]  # span_accuracy.py measures fused
    conll_directory = harness.data_directory / "conll2003"
    inputs = [
        (
            harness.write_task(harness.build_stored_votes_task(dataset)),
            harness.write_training_rows(dataset),
            harness.get_split_path(dataset, "test"),
        )
        for dataset in SPAN_DATASET_TRAINING_SPLITS
    ]
    inputs += [
        (harness.write_news_task(), conll_directory / "train.conll", conll_directory / f"{split}.conll") for split in ("valid", "test")
    ]
    columns = [[harness.compare_models(*paths, models, "--seed", seed) for seed in SEEDS] for paths in inputs]
    rows: list[list[object]] = [[title, *scores, "", ""] for title, scores in PUBLISHED_SPAN_SCORES.items()]
    rows += [[f"`{model}`", *(f"{100 * mean(run[model]['span_f1'] for run in runs):.2f}" for runs in columns)] for model in models]
    header = ["Span F1", *(DATASET_TITLES[dataset] for dataset in SPAN_DATASET_TRAINING_SPLITS), "18 LFs, CoNLL dev", "18 LFs, CoNLL test"]
    harness.publish_table(PAGE, "spans", header, rows)


def compute_fused_column(harness: Harness, dataset: str) -> dict[str, str]:
    """Returns the cells of the fused table for dataset, by row title."""
    task = harness.build_stored_votes_task(dataset) | (SPOUSE_PAIR_SETTINGS if dataset == "spouse" else {})
    training_path = harness.write_training_rows(dataset)
    test_path = harness.get_split_path(dataset, "test")
    metric = CLASS_DATASET_METRICS[dataset]

    def compute_score(task_overrides: Json, *flags: object) -> float:
        reports = harness.compare_models(harness.write_task(task | task_overrides), training_path, test_path, ["fused"], *flags)
        return float(reports["fused"][metric])

    report = harness.run_command("eval", "--model", harness.fit_model(harness.write_task(task), training_path), "--input", test_path)
    validation_rows = harness.read_rows(dataset, "valid")
    class_prior = {label: count / len(validation_rows) for label, count in Counter(row["label"] for row in validation_rows).items()}
    gold_paths = [harness.write_rows(random.Random(seed).sample(validation_rows, GOLD_ROW_COUNT)) for seed in SEEDS]
    return {
        "WeaNF paper's best": str(max(get_weanf_score(model, dataset) for model in WEANF_SCORES)),
        "**`fused`, the default**": f"**{format_percent(report[metric])}**",
        "95% interval": format_interval(report["intervals"][metric]),
        "Calibration error": format_percent(report["calibration_error"]),
        "Coverage; precision at confidence 0.9": "; ".join(
            format_percent(report[key]) for key in ("confident_share", "confident_precision")
        ),
        "Records that skip the encoder": format_percent(report["triaged"]),
        "`triage: false`": format_percent(compute_score({"model": {"triage": False}})),
        "`encoder: none`": format_percent(compute_score({"model": {"encoder": "none"}})),
        "With gold: `class_prior` from the validation split": format_percent(compute_score({"class_prior": class_prior})),
        "With gold: 50 validation rows, mean of 3 samples": format_percent(mean(compute_score({}, "--gold", path) for path in gold_paths)),
    }


def evaluate_fused_model(harness: Harness) -> None:
    columns = [compute_fused_column(harness, dataset) for dataset in CLASS_DATASET_METRICS]
    rows = [[title, *(column[title] for column in columns)] for title in columns[0]]
    harness.publish_table(PAGE, "fused", ["", *format_headings(CLASS_DATASET_METRICS)], rows)


def evaluate_tagger(harness: Harness) -> None:
    """Defines one entity type and one LF per POS tag, so that the LF votes equal the tagger's output."""
    sentences = []
    for block in (harness.data_directory / "ewt/en_ewt-ud-test.conllu").read_text(encoding="utf-8").strip().split("\n\n"):
        token_rows = [columns for line in block.split("\n") if (columns := line.split("\t"))[0].isdigit()]
        sentences.append({"tokens": [columns[1] for columns in token_rows], "gold": [columns[4] for columns in token_rows]})
    tags = sorted({tag for sentence in sentences for tag in sentence["gold"]} - UNSUPPORTED_POS_TAGS)
    lfs = [{"name": tag, "label": tag, "tokens": [{"tag": POS_TAG_ALIASES.get(tag, tag)}]} for tag in tags]
    task_path = harness.write_task({"input": {"tokens": "tokens"}, "entities": tags, "lfs": lfs, "model": {"spans": "majority"}})
    input_path = harness.write_rows(
        sentence | {"tags": ["O" if tag in UNSUPPORTED_POS_TAGS else f"B-{tag}" for tag in sentence["gold"]]} for sentence in sentences
    )
    report = harness.compare_models(task_path, input_path, input_path, ["majority"], "--seed", 1)["majority"]
    correct_count = sum(lf["votes"] * lf["precision"] for lf in report["lfs"])
    token_count = sum(len(sentence["gold"]) for sentence in sentences)
    row = [
        f"{token_count:,}",
        format_percent(correct_count / token_count),
        format_percent(report["token_recall"]),
        format_precision_recall(next(lf for lf in report["lfs"] if lf["name"] == "NNP")),
    ]
    harness.publish_table(PAGE, "tagger", ["Tokens", "Accuracy", "Without the five unsupported tags", "NNP precision / recall"], [row])


SECTIONS: dict[str, Callable[[Harness], None]] = {
    "fused": evaluate_fused_model,
    "spans": evaluate_span_models,
    "weanf": evaluate_weanf_models,
    "luo": evaluate_luo_models,
    "tagger": evaluate_tagger,
    "paper-flows": evaluate_paper_flows,
}


def main() -> None:
    options = build_argument_parser(__doc__, SECTIONS).parse_args()
    harness = Harness(options)
    for section in options.sections:
        SECTIONS[section](harness)


if __name__ == "__main__":
    main()
