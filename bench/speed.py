"""Benchmarks a binary and the Python peers on the same input, and updates the tables and the chart of docs/speed.md.

Run it on an idle Linux machine, with an interpreter that has the packages of bench/requirements installed.
"""

from collections.abc import Callable, Iterator

import comparisons
import scaling
from chart import render_speedup_chart
from commands import benchmark_commands
from comparisons import Comparison
from formats import benchmark_formats
from harness import REPOSITORY_ROOT, build_argument_parser
from interfaces import benchmark_interfaces
from label_count import benchmark_label_count
from latency import benchmark_latency
from routing import benchmark_routing
from tables import format_row, format_table, read_table_rows, replace_table
from timing import PAGE, SpeedHarness

COMPARISON_SECTIONS: dict[str, Callable[[SpeedHarness], Iterator[Comparison]]] = {
    "votes": comparisons.benchmark_votes,
    "votes-kafka": comparisons.benchmark_kafka_votes,
    "classes": comparisons.benchmark_classes,
    "flows": comparisons.benchmark_flows,
    "spans": comparisons.benchmark_spans,
    "fit-spans": comparisons.benchmark_span_fit,
    "fit-votes": comparisons.benchmark_votes_fit,
    "training-step": comparisons.benchmark_training_step,
}
TABLE_SECTIONS: dict[str, Callable[[SpeedHarness], None]] = {
    "footprint": scaling.benchmark_footprint,
    "partition": scaling.benchmark_single_partition,
    "task-size": scaling.benchmark_task_size,
    "label-count": benchmark_label_count,
    "fit-default-spans": comparisons.benchmark_default_span_fit,
    "latency": benchmark_latency,
    "routing": benchmark_routing,
    "formats": benchmark_formats,
    "interfaces": benchmark_interfaces,
    "commands": benchmark_commands,
}
KAFKA_SECTIONS = ("votes-kafka", "partition", "latency", "routing", "formats")
COMPARISON_HEADER = ["Workload", "weakstream", "Peer", "Ratio"]


def format_comparison_row(comparison: Comparison) -> list[str]:
    cells = [comparison.workload + comparison.details, f"{comparison.rate:,.0f}"]
    if comparison.peer_rate is None:
        return [*cells, "", ""]
    return [*cells, f"`{comparison.peer_name}`, {comparison.peer_rate:,.0f}", f"**{comparison.speedup:.2f}**"]


def run_comparisons(harness: SpeedHarness, sections: list[str]) -> None:
    results = []
    print(format_table(COMPARISON_HEADER, []), end="", flush=True)
    for section in sections:
        for comparison in COMPARISON_SECTIONS[section](harness):
            print(format_row(format_comparison_row(comparison)), end="", flush=True)
            results.append(comparison)
    if harness.updates_docs and harness.runs_peers:
        publish_comparisons(results)


def publish_comparisons(results: list[Comparison]) -> None:
    """Replaces or appends the rows of results, and redraws the chart. A row's details are in parentheses."""
    page_path = REPOSITORY_ROOT / "docs" / PAGE
    rows = {row[0].partition(" (")[0]: row for row in [*read_table_rows(page_path, "benchmarks"), *map(format_comparison_row, results)]}
    replace_table(page_path, "benchmarks", format_table(COMPARISON_HEADER, rows.values()))
    chart = render_speedup_chart({workload: float(row[-1].strip("*")) for workload, row in rows.items()})
    (REPOSITORY_ROOT / "docs/images/speed.svg").write_text(chart, encoding="utf-8")


def main() -> None:
    parser = build_argument_parser(__doc__, [*COMPARISON_SECTIONS, *TABLE_SECTIONS])
    parser.add_argument("--brokers", help=f"Kafka brokers that permit topic creation; required by {', '.join(KAFKA_SECTIONS)}")
    parser.add_argument("--no-peers", action="store_true", help="measure only weakstream in the comparison sections")
    options = parser.parse_args()
    for section in KAFKA_SECTIONS:
        if section in options.sections and not options.brokers:
            parser.error(f"section {section} requires --brokers")
    harness = SpeedHarness(options)
    comparison_sections = [section for section in COMPARISON_SECTIONS if section in options.sections]
    if comparison_sections:
        run_comparisons(harness, comparison_sections)
    for section in options.sections:
        if section in TABLE_SECTIONS:
            TABLE_SECTIONS[section](harness)


if __name__ == "__main__":
    main()
