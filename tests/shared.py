"""The public data sets that lie beside the checkout."""

import os
from pathlib import Path

import numpy as np
import pytest

DATA = Path(os.environ.get("LABKIN_SHARED_DATA", Path(__file__).parents[2] / "shared" / "data"))


def shared_file(name):
    path = DATA / name
    if not path.exists():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"the public data file {name} is not in {DATA}")
    return path


def benchmark_set(name):
    with np.load(shared_file(f"benchmarks/{name}.npz")) as file:
        return file["X"], file["y"]
