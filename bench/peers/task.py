"""Reads the classes and the regular expression LFs of a dataset."""

import json
from typing import NamedTuple

from peers.options import JobOptions


class RegexLF(NamedTuple):
    name: str
    pattern: str
    class_index: int


def read_task(options: JobOptions) -> tuple[list[str], list[RegexLF]]:
    """Returns the class names and the LFs of task.json. LFs without a pattern are skipped."""
    task = json.loads((options.data_directory / options.dataset_name / "task.json").read_bytes())
    classes = task["classes"]
    return classes, [RegexLF(lf["name"], lf["pattern"], classes.index(lf["class"])) for lf in task["lfs"] if "pattern" in lf]
