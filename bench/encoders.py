"""Compares the Go back end with ONNX Runtime and the tokenizers library, and updates the tables of docs/encoders.md.

Requires requirements/tuned.txt and a C compiler. It downloads about 1 GB of encoders.
"""

import json
import os
import random
import subprocess
from argparse import Namespace
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import tokenizers

from harness import DATASET_TITLES, Harness, Json, build_argument_parser, build_go_program, remove_gold
from tables import format_percent

ENCODERS = [
    "Xenova/all-MiniLM-L6-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]
DEFAULT_MAX_LENGTH = 256
MULTILINGUAL_TEXTS = [
    "Der Kühlschrank ist größer als gedacht.",
    "Je n'ai toujours pas reçu le remboursement.",
    "¿Por qué me cobraron dos veces este año?",
    "İstanbul'daki şube yarın kapalı.",
    "Tôi không thể đăng nhập vào tài khoản.",
    "Привет, посылка ещё не пришла!",
    "Η υπηρεσία δεν λειτουργεί σήμερα.",
    "明日東京に行きます。ｶﾞｲﾄﾞをください。",
    "我们的订单还没有发货。",
    "비밀번호를 잊어버렸습니다.",
    "مرحباً، أين طلبي؟",
    "שָׁלוֹם, החשבון שלי נעול",
    "मेरा भुगतान दो बार कट गया।",
    "ฉันยังไม่ได้รับสินค้า",
    "வணக்கம் உலகம்",
    "ሰላም ለዓለም",
]
TEXT_FRAGMENTS = [
    *"aZ09 .-'$^`[]\t\n\r\x00\x0b\x1f\x7f\x85\xa0\xad\u200b\u200d\u2028\u3000\ufeff\ufffd\ue000\ufe0f▁",
    *"éİßΣςǅﬁ½€—’¿´東\uf900\U00020000あ한\u1112\u1161\u11ab\uff76\uff9eก\u0e33िक\u0301\u0323🎉\U0001fae8\u0378ﷺ",
    *["\r\n", "  ", "<s>", "</s>", " <mask> ", "<unk>", "<UNK>", "[CLS]", "[MASK]", "##", "x" * 50, "👨‍👩‍👧", "🇩🇪"],
    *" ".join(MULTILINGUAL_TEXTS).split(),
]
RANDOM_TEXT_COUNT = 5000
BACKENDS = ("go", "onnxruntime")


def read_sample_texts(harness: Harness, row_count: int) -> list[str]:
    """Returns row_count texts of each dataset of short texts, and a tenth as many long texts."""
    row_counts = {"trec": row_count, "youtube": row_count, "sms": row_count, "imdb": row_count // 10}
    return [row["text"] for dataset, count in row_counts.items() for row in harness.read_rows(dataset, "test", count)]


def compute_reference_vector(session: onnxruntime.InferenceSession, token_ids: list[int], pooling: str) -> np.ndarray:
    ids = np.array([token_ids], dtype=np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    states = session.run(None, {entry.name: inputs[entry.name] for entry in session.get_inputs()})[0][0]
    vector = {"mean": states.mean(axis=0), "max": states.max(axis=0), "cls": states[0]}[pooling]
    unit_vector: np.ndarray = vector / np.linalg.norm(vector)
    return unit_vector


def compare_encoder(program_path: Path, name: str, embedded_texts: list[str], tokenized_texts: list[str]) -> list[object]:
    request = json.dumps({"embedded_texts": embedded_texts, "tokenized_texts": tokenized_texts})
    actual: Json = json.loads(subprocess.run([program_path, name], input=request, stdout=subprocess.PIPE, text=True, check=True).stdout)
    settings = actual["settings"]
    definition = tokenizers.Tokenizer.from_file(actual["tokenizer"])
    definition.padding = None
    definition.truncation = tokenizers.Truncation(settings.get("max_length", DEFAULT_MAX_LENGTH))
    tokenizer = definition.compile()
    expected_ids = [list(encoding.ids) for encoding in tokenizer.encode_batch(tokenized_texts)]
    equal_count = sum(ids == expected for ids, expected in zip(actual["ids"], expected_ids, strict=True))
    session_options = onnxruntime.SessionOptions()
    session_options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(actual["graph"], session_options, ["CPUExecutionProvider"])
    encodings = tokenizer.encode_batch([settings.get("prefix", "") + text for text in embedded_texts])
    expected_vectors = [compute_reference_vector(session, list(encoding.ids), settings.get("pooling", "mean")) for encoding in encodings]
    cosines = (np.array(actual["vectors"]) * expected_vectors).sum(axis=1)
    summary = [f"{cosines.mean():.4f}", f"{cosines.min():.4f}", f"{equal_count:,} of {len(tokenized_texts):,}"]
    return [Path(name).name, len(expected_vectors[0]), len(cosines), *summary]


def compare_vectors(harness: Harness, options: Namespace) -> None:
    program_path = harness.allocate_path()
    build_go_program("./bench/vectors", program_path)
    texts = read_sample_texts(harness, options.rows) + MULTILINGUAL_TEXTS
    rng = random.Random(1)
    random_texts = ["".join(rng.choices(TEXT_FRAGMENTS, k=rng.randint(1, 10))) for _ in range(RANDOM_TEXT_COUNT)]
    long_texts = [separator.join(MULTILINGUAL_TEXTS * 30) for separator in ("", " ")]
    tokenized_texts = read_sample_texts(harness, 10 * options.rows) + MULTILINGUAL_TEXTS + random_texts + long_texts
    header = ["Encoder", "Dimensions", "Texts", "Mean cosine", "Minimum cosine", "Texts with equal token ids"]
    harness.publish_table(
        "encoders.md", "vectors", header, [compare_encoder(program_path, name, texts, tokenized_texts) for name in options.encoders]
    )


def label_rows(harness: Harness, model_path: Path, test_path: Path, backend: str, worker_count: int) -> bytes:
    command = harness.build_command(
        "label", "--model", model_path, "--input", test_path, "--encoder-backend", backend, "--workers", worker_count
    )
    return subprocess.run(command, capture_output=True, check=True).stdout


def measure_agreement(harness: Harness, task_path: Path, training_path: Path, test_path: Path, fitting_backend: str) -> str:
    """Returns the percentage of labels that are equal on both back ends. The output must not depend on the worker count."""
    model_path = harness.allocate_path(".model")
    harness.run_command("fit", task_path, "--input", training_path, "--out", model_path, "--encoder-backend", fitting_backend)
    outputs = {backend: label_rows(harness, model_path, test_path, backend, 1) for backend in BACKENDS}
    if label_rows(harness, model_path, test_path, fitting_backend, 3) != outputs[fitting_backend]:
        raise RuntimeError(f"the outputs of {fitting_backend} with 1 worker and with 3 workers differ")
    labels = [[json.loads(line)["label"] for line in output.splitlines()] for output in outputs.values()]
    return format_percent(float(np.mean([a == b for a, b in zip(*labels, strict=True)])))


def compare_labels(harness: Harness, options: Namespace) -> None:
    rows = []
    for dataset in ("trec", "youtube", "sms"):
        training_path = harness.write_rows(map(remove_gold, harness.read_rows(dataset, "train", 10 * options.rows)))
        test_rows = harness.read_rows(dataset, "test", 5 * options.rows)
        test_path = harness.write_rows(test_rows)
        for family in ("fused", "weanf-s"):
            task_path = harness.write_task(harness.build_stored_votes_task(dataset, classes=family, min_matches=3))
            agreements = [measure_agreement(harness, task_path, training_path, test_path, backend) for backend in BACKENDS]
            rows.append([DATASET_TITLES[dataset], f"`{family}`", len(test_rows), *agreements])
    header = ["Data set", "Model", "Records", "Equal labels (%), fitted on `go`", "Fitted on `onnxruntime`"]
    harness.publish_table("encoders.md", "labels", header, rows)


SECTIONS = {"vectors": compare_vectors, "labels": compare_labels}


def main() -> None:
    parser = build_argument_parser(__doc__, SECTIONS)
    parser.add_argument("--encoders", nargs="+", default=ENCODERS, help="hub names or directories of the encoders to compare")
    parser.add_argument("--rows", type=int, default=100, help="texts per dataset to embed; the other sample sizes are multiples of it")
    options = parser.parse_args()
    harness = Harness(options)
    for name in options.sections:
        SECTIONS[name](harness, options)


if __name__ == "__main__":
    main()
