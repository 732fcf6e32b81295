import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import parse_qs
from uuid import uuid4

import psutil
import pytest

import labkin
from labkin.cli.demo import tour
from tests.servers import KEY, eventually, free_port, kill_tree

TABLE = "id;a;b;c\n'$(touch x)&;1;2;0\nt;1;3;0\nu;8;9;1\nv;9;7;1\n"
TRIPLET = {
    "matrix.mtx": "%%MatrixMarket matrix coordinate real general\n3 2 1\n1 1 5\n",
    "barcodes.tsv": "AAAC-1\nAAAG-1\n",
    "genes.tsv": "E1\tA\nE2\tB\nE3\tC\n",
}


@contextmanager
def demo(folder, *arguments):
    """A running demo, which must leave no file or process, and ignore the user's own service."""
    (temporary := folder / "tmp").mkdir()
    before, closed = set(folder.rglob("*")), f"127.0.0.1:{free_port()}"
    environment = os.environ | {
        "TMPDIR": str(temporary),
        "LABKIN_URL": f"http://{closed}",
        "LABKIN_API_KEY": "the-users-own",
        "LABKIN_DATA_DIR": str(folder / "data"),
        "LABKIN_DATABASE_URL": f"sqlite:///{folder}/own.db",
        "LABKIN_REDIS_URL": f"redis://{closed}",
        "LABKIN_STORAGE_URL": "not a store",
    }
    command = [sys.executable, "-m", "labkin", "demo", *arguments]
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            first = process.stdout.readline()
            children = psutil.Process(process.pid).children(recursive=True)
            yield process
            assert process.wait(60) == 0, first
        finally:
            kill_tree(process)
    assert children
    eventually(lambda: not any(map(is_alive, children)))
    assert set(folder.rglob("*")) == before


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def replay(printed, folder, server=None):
    """Run the printed lines in a shell, against `server` if given; return the last reply."""
    lines = printed.partition("The same calls")[2].split("\n\n")[0].splitlines()[1:]
    if server:
        lines[0] = f"URL={server.url} KEY={KEY}"
    script = "set -eo pipefail; curl() { command curl -sSf --noproxy '*' \"$@\"; echo; }\n"
    done = subprocess.run(
        ["bash", "-c", script + "\n".join(lines)], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def nearest_ids(printed):
    return re.findall(
        r"^ +\d  (\S+)", printed.partition("Nearest")[2].partition("Farthest")[0], re.M
    )


def test_the_generated_demo_and_its_curl_lines_agree(server, tmp_path):
    with demo(tmp_path) as process:
        printed = process.stdout.read()
    assert "generated cohort" in printed
    assert int(re.search(r"(\d+) of the 100 are markers", printed)[1]) > 80
    found = replay(printed, tmp_path, server)["neighbors"]
    assert [one["id"] for one in found] == nearest_ids(printed)
    assert len(found) == 5


def test_a_kept_demo_serves_its_link_until_it_is_stopped(tmp_path):
    (tmp_path / "it's $a & b.csv").write_text(TABLE)
    with demo(tmp_path, "it's $a & b.csv", "--keep", "--id-column", "id") as process:
        printed = ""
        while "Ctrl-C" not in (line := process.stdout.readline()):
            assert line, printed
            printed += line
        url, fragment = re.search(r"(http://127\.0\.0\.1:\d+)/#(\S+)", printed).groups()
        link = {name: value for name, [value] in parse_qs(fragment).items()}
        with labkin.Client(url, link["key"]) as client:
            assert client.dataset(link["dataset"])["n_samples"] == 4
        found = replay(printed, tmp_path)["neighbors"]
        assert [one["id"] for one in found] == nearest_ids(printed)
        process.terminate()


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"t.csv": "id,a,b\nx,1,2\n"}, "no other sample"),
        ({"t.csv": "id,a,b\nx,1,2\ny,3,4\n"}, "at least 3 samples"),
        ({"t.csv": "id,a,b\nx,1,2\ny,1,2\nz,1,2\n"}, "skipped"),
        ({"t.csv": "id,a\nx,1\ny,2\nz,4\n"}, "1 of 1 feature"),
        (TRIPLET, "as mtx"),
    ],
)
def test_any_folder_or_tiny_table_gets_a_tour(server, tmp_path, capsys, files, said):
    (folder := tmp_path / uuid4().hex).mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    with labkin.Client(server.url, KEY) as client:
        tour(client, folder, {}, set()).print_for_kept(server.url, KEY)
    printed = capsys.readouterr().out
    assert said in printed
    assert [one["id"] for one in replay(printed, tmp_path)["neighbors"]] == nearest_ids(printed)
