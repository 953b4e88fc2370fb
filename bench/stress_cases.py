"""Generates the cases of stress.py: copies of the datasets with class imbalance, fewer LFs, noisy LFs or fewer rows."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from harness import IMDB_TRAINING_ROW_COUNT, Harness, Json

MIXTURE_DATASETS = ["youtube", "sms", "trec", "imdb"]
MAX_TRAINING_ROWS = 4000
MAX_VALIDATION_ROWS = 1500
SMALL_ROW_COUNT = 200


@dataclass(frozen=True, kw_only=True)
class Case:
    """Each row has "text", a gold class in "label", and a map from LF name to class in "votes"."""

    category: str = ""
    dataset: str
    classes: list[str]
    candidate_rows: list[Json]
    evaluation_rows: list[Json]

    def get_training_rows(self) -> list[Json]:
        return self.candidate_rows[:MAX_TRAINING_ROWS]

    def list_lf_names(self) -> list[str]:
        return sorted({lf for row in self.get_training_rows() for lf in row["votes"]})

    def has_votes_for_all_classes(self) -> bool:
        return {vote for row in self.get_training_rows() for vote in row["votes"].values()} == set(self.classes)

    def map_votes(self, transform: Callable[[Json], Json]) -> Case:
        return replace(
            self,
            candidate_rows=[row | {"votes": transform(row["votes"])} for row in self.candidate_rows],
            evaluation_rows=[row | {"votes": transform(row["votes"])} for row in self.evaluation_rows],
        )


def count_labels(rows: list[Json]) -> Counter[str]:
    return Counter(row["label"] for row in rows)


def load_dataset(harness: Harness, dataset: str) -> Case:
    classes = harness.read_metadata(dataset)["classes"]

    def read_split(split: str, max_rows: int) -> list[Json]:
        return [
            {
                "text": row["text"],
                "label": row["label"],
                "votes": {f"{dataset}{j}": classes[vote] for j, vote in enumerate(row["votes"]) if vote >= 0},
            }
            for row in harness.read_rows(dataset, split, max_rows)
        ]

    return Case(
        dataset=dataset,
        classes=classes,
        candidate_rows=read_split("train", IMDB_TRAINING_ROW_COUNT),
        evaluation_rows=read_split("valid", MAX_VALIDATION_ROWS),
    )


def split_holdout(case: Case, rng: random.Random) -> Case:
    """Shuffles the candidate rows and, except for IMDb, moves a quarter of their distinct texts to the evaluation rows."""
    rows = case.candidate_rows
    texts = sorted({row["text"] for row in rows})
    holdout_texts = set() if case.dataset == "imdb" else set(rng.sample(texts, len(texts) // 4))
    return replace(
        case,
        candidate_rows=[row for row in rng.sample(rows, len(rows)) if row["text"] not in holdout_texts],
        evaluation_rows=case.evaluation_rows + [row for row in rows if row["text"] in holdout_texts],
    )


def resample_classes(case: Case, class_weights: dict[str, float]) -> Case:
    """Undersamples the candidate rows and oversamples the evaluation rows, so that class frequencies are proportional to class_weights."""
    candidate_counts = count_labels(case.candidate_rows)
    scale = min(candidate_counts[label] / weight for label, weight in class_weights.items())
    remaining_counts = {label: max(5, round(scale * weight)) for label, weight in class_weights.items()}
    candidate_rows = []
    for row in case.candidate_rows:
        remaining_counts[row["label"]] -= 1
        if remaining_counts[row["label"]] >= 0:
            candidate_rows.append(row)
    random.Random(len(candidate_rows)).shuffle(candidate_rows)

    evaluation_counts = count_labels(case.evaluation_rows)
    row_weights = {label: weight / evaluation_counts[label] for label, weight in class_weights.items()}
    unit_weight = max(min(row_weights.values()), max(row_weights.values()) / 20)  # at most 20 copies of a row
    evaluation_rows = [row for row in case.evaluation_rows for _ in range(max(1, round(row_weights[row["label"]] / unit_weight)))]
    return replace(case, candidate_rows=candidate_rows, evaluation_rows=evaluation_rows)


def apply_imbalance(case: Case, majority_label: str, ratio: int) -> Case:
    """Resamples so that majority_label is ratio times as frequent as all other classes combined."""
    counts = count_labels(case.candidate_rows)
    other_count = len(case.candidate_rows) - counts[majority_label]
    return resample_classes(case, {label: ratio if label == majority_label else count / other_count for label, count in counts.items()})


def apply_zipf_distribution(case: Case, rng: random.Random) -> Case:
    counts = count_labels(case.candidate_rows)
    # Small classes are ranked last, because a small first class would limit the total row count.
    ranking = sorted(rng.sample(case.classes, len(case.classes)), key=lambda label: counts[label] < 200)
    return resample_classes(case, {label: rank**-1.5 for rank, label in enumerate(ranking, 1)})


def select_lfs(case: Case, lf_names: set[str]) -> Case:
    return case.map_votes(lambda votes: {lf: vote for lf, vote in votes.items() if lf in lf_names})


def sample_lfs(case: Case, fraction: float, rng: random.Random) -> Case:
    """Retains fraction of each class's LFs, and at least one."""
    lfs_by_class = defaultdict(set)
    for row in case.get_training_rows():
        for lf, vote in row["votes"].items():
            lfs_by_class[vote].add(lf)
    groups = [sorted(lfs_by_class[label]) for label in case.classes]
    return select_lfs(case, {lf for group in groups for lf in rng.sample(group, max(1, round(fraction * len(group))))})


def sample_rows(case: Case, rng: random.Random) -> Case:
    return replace(case, candidate_rows=rng.sample(case.candidate_rows, SMALL_ROW_COUNT))


def duplicate_lf(case: Case, lf: str) -> Case:
    return case.map_votes(lambda votes: votes | {f"copy{i}": votes[lf] for i in range(5) if lf in votes})


def add_random_lf(case: Case, rng: random.Random) -> Case:
    label = rng.choice(case.classes)
    coverage = rng.uniform(0.3, 0.4)
    # The name determines the LF's index, and with it the order of sums in the fit.
    return case.map_votes(lambda votes: votes | ({"wrong": label} if rng.random() < coverage else {}))


def generate_variants(base: Case, rng: random.Random) -> Iterator[Case]:
    if base.dataset == "spouse":
        deduplicated = replace(base, candidate_rows=list({row["text"]: row for row in base.candidate_rows}.values()))
        for case in [base, deduplicated, *(sample_rows(base, rng) for _ in range(3))]:
            yield replace(case, category="Spouse: all rows, 200 rows, one row per text")
        return
    yield replace(base, category="unchanged")
    for ratio in (5, 20):
        for label in rng.sample([label for label in base.classes if label != "ABBR"], 2):
            yield replace(apply_imbalance(base, label, ratio), category=f"one class at {ratio}:1")
    if base.dataset == "trec":
        vote_counts = Counter(lf for row in base.candidate_rows for lf in row["votes"])
        low_coverage = select_lfs(base, {lf for lf, count in vote_counts.items() if count < len(base.candidate_rows) / 10})
        for case in (base, base, low_coverage, low_coverage):
            yield replace(apply_zipf_distribution(case, rng), category="TREC at Zipf 1.5, half without its high-coverage LFs")
    for fraction in (0.5, 0.5, 0.25, 0.25):
        yield replace(sample_lfs(base, fraction, rng), category="a half or a quarter of the LFs")
    yield replace(duplicate_lf(base, rng.choice(base.list_lf_names())), category="five copies of one LF")
    for _ in range(2):
        yield replace(add_random_lf(base, rng), category="a random LF on 30 to 40% of rows")
    for _ in range(3):
        yield replace(sample_rows(base, rng), category="200 rows")


def generate_valid_variants(base: Case, rng: random.Random) -> Iterator[Case]:
    """Yields the variants of base. A variant in which a class has no vote cannot be fitted, so it is resampled."""
    attempts = [list(generate_variants(base, rng))]
    for i in range(len(attempts[0])):
        while not any(attempt[i].has_votes_for_all_classes() for attempt in attempts):
            attempts.append(list(generate_variants(base, rng)))
        yield next(attempt[i] for attempt in attempts if attempt[i].has_votes_for_all_classes())


def generate_mixtures(bases: list[Case], rng: random.Random) -> Iterator[Case]:
    rows = [row for base in bases for row in base.candidate_rows]
    mixture = Case(
        category="12 classes of all four datasets, at Zipf 1.5",
        dataset="mixed",
        classes=[label for base in bases for label in base.classes],
        candidate_rows=rng.sample(rows, len(rows)),
        evaluation_rows=[row for base in bases for row in base.evaluation_rows],
    )
    for _ in range(2):
        case = apply_zipf_distribution(mixture, rng)
        while not case.has_votes_for_all_classes():
            case = apply_zipf_distribution(mixture, rng)
        yield case


def generate_cases(harness: Harness, seed: int) -> Iterator[Case]:
    bases = {}
    for dataset in [*MIXTURE_DATASETS, "spouse"]:
        rng = random.Random(f"{dataset} {seed}")
        bases[dataset] = split_holdout(load_dataset(harness, dataset), rng)
        yield from generate_valid_variants(bases[dataset], rng)
    yield from generate_mixtures([bases[dataset] for dataset in MIXTURE_DATASETS], random.Random(seed))
