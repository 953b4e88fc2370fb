"""The fit job: Snorkel's label model, fitted on a label matrix that is already in memory."""

import json
import re
from pathlib import Path

import numpy as np
from snorkel.labeling import LabelingFunction, LFApplier
from snorkel.labeling.model import LabelModel

from peers.measurement import measure_job
from peers.options import JobOptions
from peers.task import RegexLF, read_task
from readers import read_lines

ABSTAIN = -1


def read_texts(path: Path) -> list[str]:
    return [json.loads(line)["text"] for line in read_lines(path)]


def compute_vote(text: str, pattern: re.Pattern[str], class_index: int) -> int:
    return class_index if pattern.search(text) else ABSTAIN


def build_label_matrix(lfs: list[RegexLF], texts: list[str]) -> np.ndarray:
    # With re.ASCII, \w and \s match the same characters as in RE2.
    functions = [
        LabelingFunction(lf.name, compute_vote, {"pattern": re.compile(lf.pattern, re.ASCII), "class_index": lf.class_index}) for lf in lfs
    ]
    return np.asarray(LFApplier(functions).apply([text.strip().lower() for text in texts], progress_bar=False))


def fit_label_model(label_matrix: np.ndarray, class_count: int) -> LabelModel:
    model = LabelModel(cardinality=class_count, verbose=False)
    model.fit(label_matrix, seed=0, progress_bar=False)
    return model


def run_fit_job(options: JobOptions) -> None:
    classes, lfs = read_task(options)
    label_matrix = build_label_matrix(lfs, read_texts(options.input_path))
    fit_label_model(label_matrix[:100], len(classes))  # the first fit imports PyTorch modules, which must not be measured
    if options.row_count:
        label_matrix = label_matrix[np.random.default_rng(0).integers(len(label_matrix), size=options.row_count)]

    def fit_model() -> int:
        fit_label_model(label_matrix, len(classes))
        return len(label_matrix)

    measure_job(options.job_name, fit_model)
