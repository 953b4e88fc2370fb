"""Formats Markdown tables and replaces them in the pages of docs/."""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path


def format_percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}"


def format_row(cells: Sequence[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |\n"


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(map(format_row, [header, ["---"] * len(header), *rows]))


def split_page(page_path: Path, marker: str) -> tuple[str, str, str]:
    """Returns the text of page_path up to <!-- marker -->, the table that follows, and the text from <!-- end -->."""
    page = page_path.read_text(encoding="utf-8")
    matches = list(re.finditer(rf"<!-- {marker} -->\n(.*?)<!-- end -->", page, re.DOTALL))
    if len(matches) != 1:
        sys.exit(f"{page_path} has {len(matches)} <!-- {marker} --> markers, expected 1")
    return page[: matches[0].start(1)], matches[0][1], page[matches[0].end(1) :]


def read_table_rows(page_path: Path, marker: str) -> list[list[str]]:
    """Returns the cells of the table at marker, without its header."""
    return [line[2:-2].split(" | ") for line in split_page(page_path, marker)[1].splitlines()[2:]]


def replace_table(page_path: Path, marker: str, table: str) -> None:
    before, _, after = split_page(page_path, marker)
    page_path.write_text(before + table + after, encoding="utf-8")
