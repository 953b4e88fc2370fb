"""Runs a weakstream binary on the public datasets. Every benchmark script uses it."""

import argparse
import itertools
import json
import os
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from readers import read_lines
from tables import format_table, replace_table

type Json = dict[str, Any]

REPOSITORY_ROOT = Path(__file__).resolve().parent.parent
# The metric that the WeaNF paper reports for each classification dataset, in the order of its Table 3.
CLASS_DATASET_METRICS = {"imdb": "accuracy", "spouse": "macro_f1", "youtube": "accuracy", "sms": "macro_f1", "trec": "accuracy"}
# The split that each span dataset is fitted on. Two datasets have no stored votes for their training split.
SPAN_DATASET_TRAINING_SPLITS = {"conll2003": "valid", "wikigold": "train", "ncbi-disease": "train", "mit-restaurants": "valid"}
DATASET_TITLES = {
    "imdb": "IMDb",
    "spouse": "Spouse",
    "youtube": "YouTube",
    "sms": "SMS",
    "trec": "TREC",
    "banking77": "Banking77",
    "conll2003": "CoNLL",
    "wikigold": "WikiGold",
    "ncbi-disease": "NCBI",
    "mit-restaurants": "MIT Restaurants",
}
IMDB_TRAINING_ROW_COUNT = 10_000
GOLD_FIELDS = ("label", "tags", "spans")


def build_argument_parser(description: str | None, section_names: Iterable[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter, suggest_on_error=True)
    parser.add_argument("data_directory", type=Path, help="directory of the public datasets")
    parser.add_argument("--binary", type=Path, help="weakstream binary to run (default: build this checkout)")
    all_sections = list(section_names)
    parser.add_argument("--only", dest="sections", nargs="+", choices=all_sections, default=all_sections, help="sections to run")
    parser.add_argument("--print-only", action="store_true", help="print the tables without updating docs/")
    return parser


def build_go_program(package: str, output_path: Path) -> None:
    subprocess.run(["go", "build", "-o", output_path, package], cwd=REPOSITORY_ROOT, check=True)


def remove_gold(row: Json) -> Json:
    return {key: value for key, value in row.items() if key not in GOLD_FIELDS}


class Harness:
    """Runs one binary on one data directory. Generated files are in a temporary directory that is deleted at exit."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.data_directory: Path = options.data_directory.resolve()
        self.updates_docs = not options.print_only
        self._temporary_directory = tempfile.TemporaryDirectory(prefix="weakstream-bench")
        self._file_numbers = itertools.count()
        self.work_directory = Path(self._temporary_directory.name)
        self.binary_path: Path = (options.binary or self.work_directory / "weakstream").resolve()
        if not options.binary:
            build_go_program("./cmd/weakstream", self.binary_path)
        (self.work_directory / "gazetteers").symlink_to(self.data_directory / "gazetteers")
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"

    def allocate_path(self, suffix: str = "") -> Path:
        return self.work_directory / f"{next(self._file_numbers)}{suffix}"

    def build_command(self, *arguments: object) -> list[str]:
        return [str(self.binary_path), *map(str, arguments)]

    def run_command(self, *arguments: object) -> Json:
        """Runs the binary with --json and returns its report."""
        command = self.build_command(*arguments, "--json")
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        if process.returncode:
            raise RuntimeError(f"{' '.join(command)} exited with status {process.returncode}: {process.stderr}")
        report: Json = json.loads(process.stdout)
        return report

    def write_file(self, suffix: str, text: str) -> Path:
        path = self.allocate_path(suffix)
        path.write_text(text, encoding="utf-8")
        return path

    def write_rows(self, rows: Iterable[Json]) -> Path:
        return self.write_file(".jsonl", "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))

    def write_task(self, task: Json) -> Path:
        return self.write_file(".yaml", json.dumps(task))

    def get_split_path(self, dataset: str, split: str) -> Path:
        pattern = f"{dataset}/{split}*.jsonl*"
        for path in self.data_directory.glob(pattern):
            return path
        raise FileNotFoundError(f"no file in {self.data_directory} matches {pattern}")

    def read_rows(self, dataset: str, split: str, max_rows: int | None = None) -> list[Json]:
        return [json.loads(line) for line in itertools.islice(read_lines(self.get_split_path(dataset, split)), max_rows)]

    def write_training_rows(self, dataset: str) -> Path:
        """Writes the rows that dataset is fitted on, without their gold fields."""
        split = SPAN_DATASET_TRAINING_SPLITS.get(dataset, "train")
        return self.write_rows(map(remove_gold, self.read_rows(dataset, split, IMDB_TRAINING_ROW_COUNT if dataset == "imdb" else None)))

    def read_metadata(self, dataset: str) -> Json:
        metadata: Json = json.loads((self.data_directory / dataset / "task.json").read_bytes())
        return metadata

    def build_stored_votes_task(self, dataset: str, **model_settings: object) -> Json:
        """Returns a task whose LFs read the votes that are stored in the dataset's rows."""
        metadata = self.read_metadata(dataset)
        if dataset in SPAN_DATASET_TRAINING_SPLITS:
            lfs = [{"name": lf, "field": f"votes.{j}", "level": "span"} for j, lf in enumerate(metadata["lfs"])]
            return {"input": {"tokens": "tokens"}, "entities": metadata["entity_types"], "lfs": lfs, "model": model_settings}
        lfs = [{"name": lf["name"], "field": f"votes.{j}"} for j, lf in enumerate(metadata["lfs"])]
        return {"classes": metadata["classes"], "lfs": lfs, "model": model_settings}

    def build_regex_task(self, dataset: str, **model_settings: object) -> Json:
        """Returns a task whose LFs are the dataset's regular expressions."""
        metadata = self.read_metadata(dataset)
        lfs = [{"name": lf["name"], "label": lf["class"], "regex": lf["pattern"]} for lf in metadata["lfs"] if "pattern" in lf]
        return {"classes": metadata["classes"], "lfs": lfs, "model": model_settings}

    def write_news_task(self, *, use_corpus_tags: bool = False, use_raw_text: bool = False) -> Path:
        """Copies examples/news/task.yaml to the work directory, where its gazetteer paths resolve."""
        source_path = REPOSITORY_ROOT / "examples/news/task.yaml"
        source = source_path.read_text(encoding="utf-8")
        input_section = "input:\n  tokens: tokens\n"
        if input_section not in source:
            raise ValueError(f"{source_path} does not contain {input_section!r}")
        if use_raw_text:
            source = source.replace(input_section, "")
        elif use_corpus_tags:
            source = source.replace(input_section, input_section + "  pos: pos\n")
        return self.write_file(".yaml", source)

    def fit_model(self, task_path: Path, training_path: Path) -> Path:
        model_path = self.allocate_path(".model")
        self.run_command("fit", task_path, "--input", training_path, "--out", model_path)
        return model_path

    def compare_models(
        self, task_path: Path, training_path: Path, test_path: Path, models: Sequence[str], *flags: object
    ) -> dict[str, Json]:
        """Fits each of models on training_path and returns its evaluation report on test_path, by model name."""
        arguments = ["--task", task_path, "--train", training_path, "--input", test_path, "--compare", ",".join(models)]
        reports_by_head = self.run_command("eval", *arguments, *flags)
        return {report["model"]: report for reports in reports_by_head.values() for report in reports}

    def publish_table(self, page: str, marker: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Prints a table and, unless --print-only is set, replaces the table at marker in docs/page."""
        table = format_table(header, rows)
        print(f"\n{marker}\n{table}", flush=True)
        if self.updates_docs:
            replace_table(REPOSITORY_ROOT / "docs" / page, marker, table)
