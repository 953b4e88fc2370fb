"""Writes reference.jsonl: token IDs and vectors from the Python libraries, for the Go tests.

Requires huggingface_hub, numpy, onnxruntime and tokenizers 0.23. Run it in this directory.
"""

import json
import os
import random

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

ENCODER_NAME = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
VECTOR_TEXTS = [
    "Dr. Rao was charged twice for the same invoice.",
    "the dashboard is down again!!! :(",
    "Jalapeño, naïve café and İstanbul",
    "明日東京に行きます 🎉 and 한국어",
    "a [MASK] in [SEP] the [mask] <b>text</b>",
    "",
    "The export stops halfway and support has not answered. " * 40,
]
TEXT_FRAGMENTS = [
    *"aZ09 .-'$^`[]\t\n\r\x00\x0b\x1f\x7f\x85\xa0\xad\u200b\u200d\u2028\u3000\ufeff\ufffd\ue000\ufe0f",
    *"éİßΣςǅﬁ½€—’¿東\uf900\U00020000あ한กिक\u0301🎉\U0001fae8\u0378",
    *["un", "affable", "[CLS]", "[UNK]", "##", "x" * 50],
]


def write_references() -> None:
    tokenizer = Tokenizer.from_file(hf_hub_download(ENCODER_NAME, "tokenizer.json", revision=REVISION))
    tokenizer.no_padding()
    tokenizer.enable_truncation(256)
    session = onnxruntime.InferenceSession(hf_hub_download(ENCODER_NAME, "onnx/model_quantized.onnx", revision=REVISION))
    rng = random.Random(1)
    random_texts = ["".join(rng.choices(TEXT_FRAGMENTS, k=rng.randint(1, 10))) for _ in range(400)]
    with open("reference.jsonl", "w") as output_file:
        for text in VECTOR_TEXTS + random_texts:
            encoding = tokenizer.encode(text)
            row = {"text": text, "ids": encoding.ids, "truncated": bool(encoding.overflowing)}
            if text in VECTOR_TEXTS:
                ids = np.array([encoding.ids])
                feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
                mean = session.run(None, feed)[0][0].mean(axis=0)
                row["vector"] = [round(float(x), 5) for x in mean / np.linalg.norm(mean)]
            print(json.dumps(row, separators=(",", ":")), file=output_file)


if __name__ == "__main__":
    write_references()
