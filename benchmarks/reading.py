"""`read_table` on large CSV files, beside polars, pyarrow and pandas.

python -m benchmarks.reading speed     1,000 x 20,000 (134 MB), in both orientations
python -m benchmarks.reading memory    200 x 500,000, in both orientations
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import orjson

from labkin.tables import read_table


def measurements(n_samples, n_features):
    return np.random.default_rng(0).lognormal(2.9, 1, (n_samples, n_features)).round(3)


def write_csv(path, values, samples_in):
    samples = [f"sample{at}" for at in range(values.shape[0])]
    features = [f"gene{at}" for at in range(values.shape[1])]
    rows, columns = (samples, features) if samples_in == "rows" else (features, samples)
    with path.open("wb") as file:
        file.write(",".join(["id", *columns]).encode() + b"\n")
        for name, row in zip(rows, values if samples_in == "rows" else values.T, strict=True):
            numbers = orjson.dumps(row.copy(), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
            file.write(b"%b,%b\n" % (name.encode(), numbers))


def with_polars(path):
    import polars

    frame = polars.read_csv(path)
    return lambda: frame.drop("id").to_numpy()


def with_pyarrow(path):
    from pyarrow import csv

    table = csv.read_csv(path, csv.ReadOptions(block_size=64 << 20))
    return lambda: np.array([column.to_numpy() for column in table.columns[1:]]).T


def with_pandas(path):
    import pandas

    return pandas.read_csv(path, index_col=0).to_numpy


def with_labkin(path):
    table = read_table(path)
    return lambda: table.values


PEERS = {"polars": with_polars, "pyarrow": with_pyarrow, "pandas": with_pandas}


def best_time(read, path, expected, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        matrix = read(path)
        times.append(time.perf_counter() - start)
    np.testing.assert_allclose(matrix()[::7], expected[::7], rtol=1e-15)
    return min(times)


def speed(path, repeats):
    """Peers are timed to their own frames; labkin to one matrix with the samples in rows."""
    values = measurements(1_000, 20_000)
    for samples_in, as_written in (("rows", values), ("columns", values.T)):
        write_csv(path, values, samples_in)
        ours = best_time(with_labkin, path, values, repeats)
        peers = {name: best_time(read, path, as_written, repeats) for name, read in PEERS.items()}
        print(
            f"samples in {samples_in}, {path.stat().st_size / 1e6:.0f} MB: labkin {ours:.2f} s, "
            + ", ".join(f"{name} {seconds:.2f} s" for name, seconds in peers.items())
            + f"; {ours / min(peers.values()):.2f}x the time of the fastest"
        )


def measure_read(path):
    """Run in a fresh process, whose peak memory is the reader's and the interpreter's."""
    start = time.perf_counter()
    values = read_table(path).values
    seconds = time.perf_counter() - start
    status = Path("/proc/self/status")  # on Linux, getrusage counts the parent's peak too
    if status.exists():
        peak = 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak, values[::13, ::101]


def memory(path, _repeats):
    values = measurements(200, 500_000)
    for samples_in in ("rows", "columns"):
        write_csv(path, values, samples_in)
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, peak, probe = pool.submit(measure_read, path).result()
        np.testing.assert_array_equal(probe, values[::13, ::101])
        print(
            f"samples in {samples_in}, {path.stat().st_size / 1e6:.0f} MB: {seconds:.1f} s, "
            f"peak {peak / 1e6:.0f} MB, {peak / values.nbytes:.2f}x the matrix"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "memory"])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure = speed if arguments.measure == "speed" else memory
        measure(Path(folder) / "table.csv", arguments.repeats)


if __name__ == "__main__":
    main()
