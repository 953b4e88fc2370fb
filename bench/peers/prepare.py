"""The prepare job: fits and saves the weights of the tuned-votes and tuned jobs. It is not measured."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from peers.encoder import OnnxEncoder
from peers.label_model import ABSTAIN, build_label_matrix, fit_label_model, read_texts
from peers.options import JobOptions
from peers.task import RegexLF, read_task


def fit_linear_head(vectors: np.ndarray, soft_labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the coefficients (dimensions by classes) and the bias of a logistic regression."""
    row_count, class_count = soft_labels.shape
    # scikit-learn accepts only hard labels, so each row is repeated once per class and weighted by that class's probability.
    regression = LogisticRegression(alpha=0.1, max_iter=1000).fit(
        np.repeat(vectors, class_count, axis=0), np.tile(np.arange(class_count), row_count), sample_weight=soft_labels.ravel()
    )
    if class_count == 2:  # a binary model stores only the logit of the second class
        return np.vstack([np.zeros_like(regression.coef_), regression.coef_]).T, np.concatenate(([0.0], regression.intercept_))
    return regression.coef_.T, regression.intercept_


def fit_weights_on_votes(lfs: list[RegexLF], class_count: int, texts: list[str], encoder: OnnxEncoder) -> tuple[np.ndarray, ...]:
    label_matrix = build_label_matrix(lfs, texts)
    label_model = fit_label_model(label_matrix, class_count)
    conditional_probabilities = label_model.get_conditional_probs()  # indexed by LF, vote + 1 and class
    vote_weights = np.log([conditional_probabilities[j, lf.class_index + 1] for j, lf in enumerate(lfs)])

    covered_indexes = np.flatnonzero((label_matrix != ABSTAIN).any(axis=1))
    vectors = encoder.embed_texts([texts[i] for i in covered_indexes])
    return vote_weights, *fit_linear_head(vectors, label_model.predict_proba(label_matrix[covered_indexes]))


def prepare_weights(options: JobOptions) -> None:
    classes, lfs = read_task(options)
    texts = read_texts(options.input_path)
    encoder = OnnxEncoder(options.encoder_directory)
    if lfs:
        vote_weights, coefficients, bias = fit_weights_on_votes(lfs, len(classes), texts, encoder)
    else:  # each class's name is its only training text
        vote_weights = np.zeros((0, len(classes)))
        coefficients, bias = fit_linear_head(encoder.embed_texts([name.replace("_", " ") for name in classes]), np.eye(len(classes)))

    options.model_directory.mkdir(parents=True, exist_ok=True)
    np.savez(options.weights_path, votes=vote_weights, coefficients=coefficients, bias=bias)
