"""What a worker hands to the child process that computes a job."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from labkin.store.schema import Dataset, Document, JobKind
from labkin.tables.blocks import Progress

TASKS = "labkin_workers.tasks"  # only children import it, and with it scikit-learn and numba


@dataclass(frozen=True)
class Order:
    """A job's inputs as local files. A job that makes a pipeline saves it as `output`."""

    kind: JobKind
    request: Document
    dataset: Dataset
    paths: dict[str, Path]
    pipeline: Path | None
    output: Path

    def carry_out(self, progress: Progress) -> Document:
        result: Document = import_module(TASKS).carry_out(self, progress)
        return result
