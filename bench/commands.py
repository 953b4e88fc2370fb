"""The section of speed.py that measures the wall time and the peak memory of each command."""

import csv
import json

from readers import read_lines
from timing import PAGE, SpeedHarness

TEXT_COUNTS = (1000, 100_000)


def benchmark_commands(harness: SpeedHarness) -> None:
    """Runs each command once per input size, with the default worker count and an initially empty vector cache."""
    task_path = harness.write_task(harness.build_regex_task("sms"))
    votes_task_path = harness.write_task(harness.build_regex_task("sms", classes="naive-bayes"))
    model_path = harness.fit_sms_model()
    votes_model_path = harness.fit_sms_model(classes="naive-bayes")
    gold_label = harness.read_metadata("sms")["classes"][0]
    output_stem = harness.work_directory / "out"
    columns = []
    for text_count in TEXT_COUNTS:
        # A fit requires votes for every class, and no spam LF matches the first tweets.
        source_rows = harness.read_rows("sms", "train", text_count // 5) + harness.read_rows("tweets", "train")
        input_path = harness.write_distinct_texts(row["text"] for row in source_rows[:text_count])
        gold_rows = [json.loads(line) | {"label": gold_label} for line in read_lines(input_path)]
        csv_path = harness.allocate_path(".csv")
        with csv_path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("id", "text"), *((row["id"], row["text"]) for row in gold_rows)])
        fit_flags = ("--input", input_path, "--out", f"{output_stem}.model")
        label_prefix = ("label", "--model", model_path, "--input")
        arguments_by_title: dict[str, tuple[object, ...]] = {
            "`check`": ("check", task_path),
            "`fit` of `naive-bayes`": ("fit", votes_task_path, *fit_flags),
            "`fit` of `fused`": ("fit", task_path, *fit_flags),
            "`fit` of `fused`, vectors cached": ("fit", task_path, *fit_flags),
            "`label`": (*label_prefix, input_path, "--output", f"{output_stem}.jsonl"),
            "`label`, CSV to CSV": (*label_prefix, csv_path, "--output", f"{output_stem}.csv"),
            "`label`, to Parquet": (*label_prefix, input_path, "--output", f"{output_stem}.parquet"),
            "`label`, from Parquet": (*label_prefix, f"{output_stem}.parquet", "--output", f"{output_stem}.jsonl"),
            "`eval`": ("eval", "--model", model_path, "--input", harness.write_rows(gold_rows)),
            "`explain` of the last record": ("explain", "--model", model_path, "--input", input_path, "--id", gold_rows[-1]["id"]),
            "`analyze`": ("analyze", task_path, "--input", input_path),
            "`suggest`": ("suggest", task_path, "--input", input_path),
            "`diff` of two models": ("diff", votes_model_path, model_path, "--input", input_path),
        }
        with harness.use_empty_vector_cache():
            usages = {title: harness.measure_command(*arguments) for title, arguments in arguments_by_title.items()}
        columns.append({title: f"{usage.wall_seconds:.2f} s, {usage.peak_megabytes:,.0f} MB" for title, usage in usages.items()})
    rows = [[title, *(column[title] for column in columns)] for title in columns[0]]
    harness.publish_table(PAGE, "commands", ["Command", *(f"{text_count:,} texts" for text_count in TEXT_COUNTS)], rows)
