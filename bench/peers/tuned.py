"""The tuned-votes and tuned jobs: one RE2 set, NumPy and orjson, with the weights from the prepare job."""

from collections.abc import Callable

import numpy as np
import orjson
import re2

from peers.measurement import Record, measure_labeling
from peers.options import JobOptions
from peers.task import read_task

BATCH_SIZE = 1024


def measure_classifier(options: JobOptions, embed_texts: Callable[[list[str]], np.ndarray] | None) -> None:
    """Measures a classifier whose logits are the sum of the vote weights and, if embed_texts is set, of a linear head's output."""
    classes, lfs = read_task(options)
    lf_names = [lf.name for lf in lfs]
    pattern_set = re2.Set.SearchSet()
    for lf in lfs:
        pattern_set.Add(lf.pattern)
    pattern_set.Compile()
    weights = dict(np.load(options.weights_path))

    def label_batch(texts: list[str]) -> list[Record]:
        matches = [sorted(pattern_set.Match(text.strip().lower()) or ()) for text in texts]
        row_indexes = [i for i, lf_indexes in enumerate(matches) for _ in lf_indexes]
        logits = np.zeros((len(texts), len(classes)))
        np.add.at(logits, row_indexes, weights["votes"][[j for lf_indexes in matches for j in lf_indexes]])
        if embed_texts:
            logits += embed_texts(texts) @ weights["coefficients"] + weights["bias"]
        probabilities = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        class_indexes = probabilities.argmax(axis=1).tolist()
        return [
            {"label": classes[class_index], "probs": row, "lfs": [lf_names[j] for j in lf_indexes]}
            for class_index, row, lf_indexes in zip(class_indexes, probabilities.round(4).tolist(), matches, strict=True)
        ]

    measure_labeling(options, label_batch, batch_size=BATCH_SIZE, decode_record=orjson.loads, encode_record=orjson.dumps)


def run_votes_job(options: JobOptions) -> None:
    measure_classifier(options, None)


def run_encoder_job(options: JobOptions) -> None:
    from peers.encoder import OnnxEncoder  # excludes ONNX Runtime from the peak memory of tuned-votes

    measure_classifier(options, OnnxEncoder(options.encoder_directory).embed_texts)
