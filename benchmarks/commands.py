"""How long commands take, beside a Python that only imports httpx and Typer.

python -m benchmarks.commands
"""

import compileall
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import labkin
from tests.servers import KEY, Labkin, eventually

ROUNDS = 15
BASELINE = 'python -c "import httpx, typer"'
PROGRAM = str(Path(sys.executable).with_name("labkin"))


def timed(command, expected):
    started = time.perf_counter()
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    seconds = time.perf_counter() - started
    assert expected in printed, printed
    return seconds


def commands(server, values):
    """Each command's name, its words, and a text that its right answer holds."""
    nearest = f"S{np.linalg.norm(values[1:] - values[0], axis=1).argmin() + 1:03}"
    search = [PROGRAM, "neighbors", "bench", "--sample", "S000", "-k", "1"]
    search += ["--url", server.url, "--api-key", KEY]
    return {
        BASELINE: ([sys.executable, "-c", "import httpx, typer"], ""),
        "labkin --help": ([PROGRAM, "--help"], "neighbors"),
        "labkin neighbors": (search, nearest),
        "labkin neighbors --json": ([*search, "--json"], json.dumps(nearest)),
        "labkin neighbors --csv": ([*search, "--csv"], nearest),
    }


def main():
    compileall.compile_dir(Path(labkin.__file__).parent, quiet=1)  # as an installation does
    values = np.random.default_rng(0).normal(size=(200, 4000))
    ids = [f"S{row:03}" for row in range(len(values))]
    with tempfile.TemporaryDirectory() as folder, Labkin(Path(folder), "--no-worker") as server:
        with labkin.Client(server.url, KEY) as client:
            client.upload("bench", {"values": values, "sample_ids": ids})
            eventually(lambda: client.dataset("bench")["index"] == "ready")
        cases = commands(server, values)
        rounds = [{name: timed(*case) for name, case in cases.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(one[name] for one in rounds) for name in cases}
    medians["labkin demo"] = statistics.median(timed([PROGRAM, "demo"], "Farthest") for _ in "123")
    print("| command | median, ms | ratio |\n| --- | --- | --- |")
    for name, seconds in medians.items():
        print(f"| `{name}` | {seconds * 1000:,.0f} | {seconds / medians[BASELINE]:.2f} |")


if __name__ == "__main__":
    main()
