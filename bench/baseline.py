"""Runs one job of the Python peers on one thread. Every job except prepare prints its measurements as one JSON line.

prepare      fit the weights that tuned-votes and tuned load
tuned-votes  classify by regular expression votes
tuned        classify by votes and sentence embeddings
fit          fit Snorkel's label model
fit-spans    fit skweak's HMM, which spans loads
spans        label entity spans with spaCy and skweak
"""

import argparse
import os
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from peers.options import JobOptions

# The libraries read these variables when they are imported.
LIBRARY_ENVIRONMENT = {
    "ORT_DISABLE_TELEMETRY": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}


class Job(NamedTuple):
    """A function in the peers package. Its module is imported on demand, so that peak memory includes only that job's libraries."""

    module_name: str
    function_name: str
    accepts_topic: bool
    requires_encoder: bool = False


JOBS = {
    "prepare": Job("prepare", "prepare_weights", accepts_topic=False, requires_encoder=True),
    "tuned-votes": Job("tuned", "run_votes_job", accepts_topic=True),
    "tuned": Job("tuned", "run_encoder_job", accepts_topic=True, requires_encoder=True),
    "fit": Job("label_model", "run_fit_job", accepts_topic=False),
    "fit-spans": Job("spans", "run_fit_job", accepts_topic=False),
    "spans": Job("spans", "run_labeling_job", accepts_topic=True),
}


def parse_options() -> JobOptions:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, suggest_on_error=True)
    parser.add_argument("job_name", choices=JOBS)
    parser.add_argument("data_directory", type=Path, help="directory of the public datasets")
    parser.add_argument("--dataset", dest="dataset_name", default="sms", help="dataset whose task.json defines the LFs (default: sms)")
    parser.add_argument("--models", dest="model_directory", type=Path, required=True, help="directory of the fitted models")
    parser.add_argument("--encoder", dest="encoder_directory", type=Path, help="directory of the encoder with the int8 graph")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--input", dest="input_path", type=Path, help="JSON Lines file, optionally gzipped; a CoNLL file for fit-spans")
    source.add_argument("--topic", dest="input_topic", help="topic to read up to its current end offsets")
    parser.add_argument("--output", dest="output_path", type=Path, default=Path(os.devnull), help="JSON Lines file to write")
    parser.add_argument("--out-topic", dest="output_topic", help="topic to write instead of --output")
    parser.add_argument("--brokers", help="comma-separated host:port list, for --topic and --out-topic")
    parser.add_argument("--rows", dest="row_count", type=int, help="number of rows to which fit resamples the label matrix")
    options = JobOptions(**vars(parser.parse_args()))
    if JOBS[options.job_name].requires_encoder and not options.encoder_directory:
        parser.error(f"job {options.job_name} requires --encoder")
    if options.input_topic and not JOBS[options.job_name].accepts_topic:
        parser.error(f"job {options.job_name} requires --input")
    if (options.input_topic or options.output_topic) and not options.brokers:
        parser.error("--topic and --out-topic require --brokers")
    return options


def main() -> None:
    options = parse_options()
    os.environ.update(LIBRARY_ENVIRONMENT)
    job = JOBS[options.job_name]
    getattr(import_module(f"peers.{job.module_name}"), job.function_name)(options)


if __name__ == "__main__":
    main()
