"""Evaluates the default class model on the validation splits with 3, 4 and 6 encoder layers, and updates docs/accuracy.md."""

from statistics import mean

from accuracy import PAGE, SPOUSE_PAIR_SETTINGS, format_headings
from harness import CLASS_DATASET_METRICS, Harness, build_argument_parser, remove_gold
from tables import format_percent

LAYER_COUNTS = (3, 4, 6)
# The maximum numbers of training and validation rows. Long texts dominate the run time.
MAX_ROW_COUNTS = {"imdb": (3000, 1000)}


def compute_validation_scores(harness: Harness, dataset: str) -> list[float]:
    """Returns one score per entry of LAYER_COUNTS, without triage, so that the encoder determines every label."""
    max_training_rows, max_validation_rows = MAX_ROW_COUNTS.get(dataset, (None, None))
    training_path = harness.write_rows(map(remove_gold, harness.read_rows(dataset, "train", max_training_rows)))
    validation_path = harness.write_rows(harness.read_rows(dataset, "valid", max_validation_rows))
    scores = []
    for layer_count in LAYER_COUNTS:
        task = harness.build_stored_votes_task(dataset, encoder_layers=layer_count, triage=False)
        task_path = harness.write_task(task | (SPOUSE_PAIR_SETTINGS if dataset == "spouse" else {}))
        scores.append(harness.compare_models(task_path, training_path, validation_path, ["fused"])["fused"][CLASS_DATASET_METRICS[dataset]])
    return scores


def main() -> None:
    options = build_argument_parser(__doc__, CLASS_DATASET_METRICS).parse_args()
    harness = Harness(options)
    columns = [compute_validation_scores(harness, dataset) for dataset in options.sections]
    rows = [
        [layer_count, *map(format_percent, [*scores, mean(scores)])] for layer_count, *scores in zip(LAYER_COUNTS, *columns, strict=True)
    ]
    harness.publish_table(PAGE, "encoder-layers", ["`encoder_layers`", *format_headings(options.sections), "Mean"], rows)


if __name__ == "__main__":
    main()
