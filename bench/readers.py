"""Readers of the dataset file formats, used by the harness and by the peers."""

import gzip
from collections.abc import Iterator
from pathlib import Path


def read_lines(path: Path) -> Iterator[bytes]:
    """Yields the non-blank lines of path, which is decompressed if its suffix is .gz."""
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        yield from (line for line in file if not line.isspace())


def read_conll_sentences(path: Path) -> Iterator[str]:
    """Yields the tokens of each sentence, joined by spaces. Document markers are skipped."""
    for block in path.read_text(encoding="utf-8").split("\n\n"):
        tokens = [line.split()[0] for line in block.splitlines() if line.strip()]
        if tokens and tokens[0] != "-DOCSTART-":
            yield " ".join(tokens)
