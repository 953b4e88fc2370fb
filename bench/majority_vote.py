"""Expected scores of majority vote with uniformly random tie-breaking. A row without votes is a tie between all classes.

Each row has a gold class in "label", and a map from LF name to class in "votes".
"""

from collections import Counter
from statistics import mean

from harness import Json


def compute_majority_accuracy(rows: list[Json], classes: list[str]) -> float:
    def compute_correct_probability(row: Json) -> float:
        vote_counts = Counter(row["votes"].values())
        tied_classes = [label for label in classes if vote_counts[label] == max(vote_counts.values(), default=0)]
        return (row["label"] in tied_classes) / len(tied_classes)

    return mean(map(compute_correct_probability, rows))


def compute_majority_macro_f1(rows: list[Json], classes: list[str]) -> float:
    """Returns the macro F1 of the expected confusion matrix."""

    def compute_class_f1(label: str) -> float:
        gold_rows = [row for row in rows if row["label"] == label]
        predicted_count = compute_majority_accuracy([row | {"label": label} for row in rows], classes) * len(rows)
        return 2 * compute_majority_accuracy(gold_rows, classes) * len(gold_rows) / (predicted_count + len(gold_rows))

    return mean(map(compute_class_f1, classes))
