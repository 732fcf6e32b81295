"""The data that the benchmarks run on."""

import gzip
import os
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("LABKIN_SHARED_DATA", Path(__file__).parents[2] / "shared" / "data"))
FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist


def labelled(name):
    """A public set's values and its publishers' labels."""
    with np.load(DATA / "benchmarks" / f"{name}.npz") as file:
        return file["X"], file["y"]


def fashion(part="train"):
    """Fashion-MNIST's images: "train" has 60,000 and "t10k" 10,000."""
    pixels = gzip.decompress((FASHION / f"{part}-images-idx3-ubyte.gz").read_bytes())
    return np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 784).astype(np.float32)


def wide(n=10_000, d=12_600, seed=0):
    """Rank 60 plus as much noise, each feature on its own scale."""
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((n, 60), np.float32) / np.sqrt(np.arange(1, 61, dtype=np.float32))
    values = factors @ rng.standard_normal((60, d), np.float32)
    values /= values.std()
    values += rng.standard_normal((n, d), np.float32)
    values *= rng.lognormal(0, 0.5, d).astype(np.float32)
    return values
