"""Evaluates the LF authoring commands, and updates the tables of docs/writing-lfs.md.

snorkel  compares analyze with Snorkel's LFAnalysis on stored votes; requires bench/requirements/snorkel.txt
suggest  accepts the top five suggestions in each of three rounds, without gold labels
studio   measures the latency of an edit and of a refit on 20,000 tweets
"""

import json
import os
import re
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from statistics import mean, median

from harness import DATASET_TITLES, Harness, Json, build_argument_parser
from tables import format_percent

PAGE = "writing-lfs.md"
MAX_SNORKEL_DIFFERENCE = 1e-12
INITIAL_KEYWORDS = {
    "youtube": {"HAM": ["song", "love"], "SPAM": ["subscribe", "check out"]},
    "imdb": {"negative": ["worst", "awful"], "positive": ["excellent", "wonderful"]},
}
ROUND_COUNT = 3
ACCEPTED_SUGGESTION_COUNT = 5
TWEETS_TASK = r"""name: tweets
classes: [positive, negative]
entities: [PLACE]
lfs:
  - {name: love, label: positive, keywords: [love, loved, loving]}
  - {name: happy, label: positive, keywords: [happy, blessed, excited]}
  - {name: best, label: positive, regex: '\b(best|amazing|beautiful)\b'}
  - {name: free, label: positive, regex: 'free'}
  - {name: hate, label: negative, keywords: [hate, worst, awful]}
  - {name: sad, label: negative, regex: '\b(sad|miss|tired|sick)\b'}
  - {name: never, label: negative, regex: '\b(never|nobody|nothing)\b'}
  - {name: at_place, label: PLACE, tokens: [{tag: NNP, op: "+"}], before: [{lower: ["@", in, at]}]}
  - {name: cities, label: PLACE, keywords: [New York, Los Angeles, Chicago]}
"""


def compute_max_difference(dataset: str, classes: list[str], actual: Json, expected: Json) -> float:
    """Returns the maximum absolute difference between the statistics of one LF in analyze (actual) and in Snorkel (expected)."""
    actual_polarity = [classes.index(label) for label in actual["polarity"]]
    if actual_polarity != list(expected["Polarity"]):
        sys.exit(f"{dataset}: LF {actual['name']} has polarity {actual_polarity}, expected {expected['Polarity']}")
    differences = [abs(actual[key] - expected[key.title()]) for key in ("coverage", "overlaps", "conflicts", "correct", "incorrect")]
    return float(max(abs((actual["accuracy"] or 0) - expected["Emp. Acc."]), *differences))


def compare_with_snorkel(harness: Harness) -> None:
    # The other sections require only the standard library.
    import numpy as np
    from snorkel.labeling import LFAnalysis

    table_rows = []
    for dataset in ("youtube", "sms", "trec"):
        rows = harness.read_rows(dataset, "train")
        task = harness.build_stored_votes_task(dataset)
        classes = task["classes"]
        gold_indexes = np.array([classes.index(row["label"]) for row in rows])
        expected_lfs = LFAnalysis(np.array([row["votes"] for row in rows])).lf_summary(gold_indexes).to_dict("records")
        actual_lfs = harness.run_command("analyze", harness.write_task(task), "--input", harness.get_split_path(dataset, "train"))["lfs"]
        difference = max(compute_max_difference(dataset, classes, *pair) for pair in zip(actual_lfs, expected_lfs, strict=True))
        if difference > MAX_SNORKEL_DIFFERENCE:
            sys.exit(f"{dataset}: analyze differs from Snorkel by {difference}, expected at most {MAX_SNORKEL_DIFFERENCE}")
        mean_error = mean(abs(lf["estimated_precision"] - lf["accuracy"]) for lf in actual_lfs if lf["estimated_precision"] is not None)
        table_rows.append(
            [DATASET_TITLES[dataset], len(rows), len(actual_lfs), f"{difference:.0e}" if difference else 0, format_percent(mean_error)]
        )
    header = ["Set", "Records", "LFs", "Largest difference", "Mean error of the estimated precision, in points"]
    harness.publish_table(PAGE, "snorkel", header, table_rows)


def build_keyword_lf(keyword: str, label: str) -> Json:
    return {"name": keyword, "label": label, "keywords": [keyword]}


def evaluate_suggestions(harness: Harness, split: str) -> None:
    models = ["majority", "fused"]
    rows = []
    for dataset, keywords_by_class in INITIAL_KEYWORDS.items():
        training_path = harness.write_training_rows(dataset)
        evaluation_path = harness.get_split_path(dataset, split)
        lfs = [build_keyword_lf(keyword, label) for label, keywords in keywords_by_class.items() for keyword in keywords]
        accepted_keywords: list[str] = []
        for round_index in range(ROUND_COUNT + 1):
            task_path = harness.write_task({"classes": list(keywords_by_class), "lfs": lfs})
            coverage = harness.run_command("analyze", task_path, "--input", training_path)["coverage"]
            reports = harness.compare_models(task_path, training_path, evaluation_path, models, "--seed", 1)
            accuracies = [format_percent(reports[model]["accuracy"]) for model in models]
            rows.append([DATASET_TITLES[dataset], round_index, format_percent(coverage), *accuracies, ", ".join(accepted_keywords)])
            if round_index < ROUND_COUNT:
                report = harness.run_command("suggest", task_path, "--input", training_path)
                suggestions = (report["suggestions"] or [])[:ACCEPTED_SUGGESTION_COUNT]
                lfs += [build_keyword_lf(suggestion["keyword"], suggestion["label"]) for suggestion in suggestions]
                accepted_keywords = [suggestion["keyword"] for suggestion in suggestions]
    harness.publish_table(PAGE, "suggest", ["Set", "Round", "Coverage", "Accuracy, majority", "Accuracy, fused", "Accepted"], rows)


def benchmark_studio(harness: Harness) -> None:
    tweets_path = harness.write_rows(harness.read_rows("tweets", "train", 20_000))
    command = harness.build_command("studio", harness.write_file(".yaml", TWEETS_TASK), "--input", tweets_path, "--listen", "127.0.0.1:0")
    class_task = "".join(line for line in TWEETS_TASK.splitlines(keepends=True) if "PLACE" not in line)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    rows = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            base_url = re.findall(r"http://\S+", server.stdout.readline())[0]

            def measure_request_seconds(endpoint: str, task_source: str) -> float:
                start_time = time.perf_counter()
                with opener.open(f"{base_url}api/{endpoint}", json.dumps({"text": task_source}).encode()) as response:
                    response.read()
                return time.perf_counter() - start_time

            for title, task_source in {"7 class LFs": class_task, "and 2 span LFs, one on tags": TWEETS_TASK}.items():
                measure_request_seconds("fit", task_source)  # populates the vector cache
                edited_sources = [task_source.replace("loving", "lovely" + "y" * i) for i in range(15)]
                edit_milliseconds = [1000 * measure_request_seconds("edit", source) for source in edited_sources]
                fit_seconds = [measure_request_seconds("fit", source) for source in edited_sources[:3]]
                edit_cell = f"{median(edit_milliseconds):.0f} ({max(edit_milliseconds):.0f})"
                rows.append([title, edit_cell, f"{median(fit_seconds):.1f} ({max(fit_seconds):.1f})", f"{os.getloadavg()[0]:.1f}"])
        finally:
            server.terminate()
    harness.publish_table(PAGE, "studio", ["Task", "Edit in ms, median (worst) of 15", "Refit in s, of 3", "Load average"], rows)


def main() -> None:
    sections: dict[str, Callable[[Harness], None]] = {
        "snorkel": compare_with_snorkel,
        "suggest": lambda harness: evaluate_suggestions(harness, options.split),
        "studio": benchmark_studio,
    }
    parser = build_argument_parser(__doc__, sections)
    split_help = "evaluation split of suggest; valid is for selecting settings and implies --print-only"
    parser.add_argument("--split", choices=["valid", "test"], default="test", help=split_help)
    options = parser.parse_args()
    options.print_only |= options.split == "valid"
    harness = Harness(options)
    for section in options.sections:
        sections[section](harness)


if __name__ == "__main__":
    main()
