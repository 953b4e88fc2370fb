"""Writes small tokenizers, and their token IDs from the Python library, for the Go tests.

Requires tokenizers 0.23. Run it in this directory. bench/encoders.py checks full-size tokenizers.
"""

import json
import random

from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

SENTENCES = [
    "The refund for covid19 tests was charged twice.",
    "Der Kühlschrank ist größer als gedacht.",
    "Привет, как дела? Всё хорошо!",
    "明日東京に行きます。",
    "مرحباً بكم في الموقع",
    "नमस्ते दुनिया",
    "สวัสดีครับ ทำงาน",
]
FRAGMENTS = [*"aZ0 .-\t\n\x00\xa0\u200b\u3000éßﬁ½한\u0301🎉", "<s>", " <mask> ", "COVID19", "e-mail", *" ".join(SENTENCES).split()]
SPECIAL_TOKENS = ["<s>", "</s>", "<unk>"]
MAX_LENGTH = 24


def train_tokenizers() -> dict[str, Tokenizer]:
    unigram = Tokenizer(models.Unigram())
    unigram.normalizer = normalizers.NFKC()
    unigram.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    unigram.train_from_iterator(SENTENCES * 3, trainers.UnigramTrainer(vocab_size=140, special_tokens=SPECIAL_TOKENS, unk_token="<unk>"))
    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bpe.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    bpe.train_from_iterator(SENTENCES[:2], trainers.BpeTrainer(special_tokens=SPECIAL_TOKENS, initial_alphabet=alphabet))
    wordpiece = Tokenizer(models.WordPiece(unk_token="<unk>"))
    wordpiece.normalizer = normalizers.BertNormalizer()
    wordpiece.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    wordpiece.train_from_iterator(SENTENCES[1:3], trainers.WordPieceTrainer(special_tokens=SPECIAL_TOKENS))
    wordpiece.add_tokens(["covid19", AddedToken("e-mail", single_word=True), AddedToken("Der", normalized=False), "東京"])
    return {"unigram": unigram, "bpe": bpe, "added_words": wordpiece}


def write_fixtures() -> None:
    rng = random.Random(1)
    texts = ["", *SENTENCES, *("".join(rng.choices(FRAGMENTS, k=rng.randint(1, 6))) for _ in range(60))]
    for name, tokenizer in train_tokenizers().items():
        tokenizer.add_special_tokens([AddedToken("<mask>", lstrip=True)])
        tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 1)])
        config = json.loads(tokenizer.to_str())
        tokenizer.enable_truncation(MAX_LENGTH)
        references = [
            {"text": text, "ids": encoding.ids, "truncated": bool(encoding.overflowing)}
            for text, encoding in zip(texts, tokenizer.encode_batch(texts), strict=True)
        ]
        with open(f"{name}.json", "w") as output_file:
            json.dump({"tokenizer": config, "references": references}, output_file, separators=(",", ":"))


if __name__ == "__main__":
    write_fixtures()
