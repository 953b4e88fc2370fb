"""The section of speed.py that measures how the cost of a multi-label task depends on its number of classes."""

from functools import partial

from class_results import build_emotion_task, read_emotion_rows
from harness import remove_gold
from timing import DEFAULT_RUN_COUNT, PAGE, SpeedHarness, count_lines, measure_interleaved


def benchmark_label_count(harness: SpeedHarness) -> None:
    training_path = harness.write_rows(map(remove_gold, read_emotion_rows(harness, "train", 3000)))
    input_path = harness.write_distinct_texts(row["text"] for row in read_emotion_rows(harness, "valid", 1500))
    model_paths = [harness.fit_model(harness.write_task(build_emotion_task(harness, count)), training_path) for count in (1, 27)]
    measurements = [partial(harness.measure_labeling_cpu_seconds, path, input_path, run_count=1) for path in model_paths]
    one_seconds, all_seconds = measure_interleaved(list(measurements), DEFAULT_RUN_COUNT)
    rates = [f"{count_lines(input_path) / seconds:,.0f}" for seconds in (one_seconds, all_seconds)]
    header = ["Records per CPU second", "1 class", "27 classes", "Cost ratio"]
    harness.publish_table(PAGE, "label-count", header, [["goemotions, `fused`", *rates, f"{all_seconds / one_seconds:.2f}"]])
