"""The parsed command line of baseline.py."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class JobOptions:
    job_name: str
    data_directory: Path
    dataset_name: str
    model_directory: Path
    encoder_directory: Path  # defined for the prepare and tuned jobs
    input_path: Path  # defined unless input_topic is set
    input_topic: str | None
    output_path: Path
    output_topic: str | None
    brokers: str  # defined if input_topic or output_topic is set
    row_count: int | None

    @property
    def weights_path(self) -> Path:
        return self.model_directory / f"{self.dataset_name}.npz"

    @property
    def hmm_path(self) -> Path:
        return self.model_directory / "hmm.pkl"
