"""The sentence encoder of the tuned job: the int8 graph of weakstream's default encoder, on ONNX Runtime."""

import itertools
from pathlib import Path

import numpy as np
import onnxruntime
import tokenizers

MAX_TEXT_TOKENS = 256  # the limit that sentence-transformers uses for this model
MAX_BATCH_TOKENS = 512


class OnnxEncoder:
    def __init__(self, encoder_directory: Path) -> None:
        tokenizers.set_max_threads(1)
        tokenizer = tokenizers.Tokenizer.from_file(str(encoder_directory / "tokenizer.json"))
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(MAX_TEXT_TOKENS)
        self._tokenizer = tokenizer.compile()
        session_options = onnxruntime.SessionOptions()
        session_options.intra_op_num_threads = 1
        session_options.inter_op_num_threads = 1
        model_path = encoder_directory / "onnx/model_quantized.onnx"
        self._session = onnxruntime.InferenceSession(model_path, session_options, ["CPUExecutionProvider"])

    def embed_texts(self, texts: list[str]) -> np.ndarray:
        """Returns one mean-pooled unit vector per text. A batch contains only texts of equal token count, so it has no padding."""
        token_ids = [encoding.ids for encoding in self._tokenizer.encode_batch(texts)]
        indexes_by_length = sorted(range(len(texts)), key=lambda i: len(token_ids[i]))
        pooled_batches = []
        for token_count, indexes in itertools.groupby(indexes_by_length, key=lambda i: len(token_ids[i])):
            for batch in itertools.batched(indexes, max(1, MAX_BATCH_TOKENS // token_count), strict=False):
                input_ids = np.array([token_ids[i] for i in batch], dtype=np.int64)
                inputs = {"input_ids": input_ids, "attention_mask": np.ones_like(input_ids), "token_type_ids": np.zeros_like(input_ids)}
                pooled_batches.append(self._session.run(None, inputs)[0].mean(axis=1))
        vectors = np.concatenate(pooled_batches)[np.argsort(indexes_by_length)]
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors
