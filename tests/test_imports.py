"""What starts quickly does so because it loads little."""

import subprocess
import sys

import pytest

import labkin
from tests.servers import KEY

HEAVY = {"numpy", "numba", "scipy", "sklearn", "pyarrow", "fastapi", "sqlalchemy"}


def loaded_by(code):
    report = "import sys, atexit; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    done = subprocess.run(
        [sys.executable, "-c", f"{report}\n{code}"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[:2000]
    assert "labkin" in done.stderr.split()
    return set(done.stderr.split())


def running(*arguments):
    return f"from labkin.cli import main; sys.argv[1:] = {arguments!r}; main()"


@pytest.mark.parametrize("code", ["import labkin; labkin.Client", running("--help")])
def test_starting_loads_no_library_of_weight(code):
    assert loaded_by(code).isdisjoint({*HEAVY, "httpx", "pydantic"})


def test_client_commands_load_no_numerical_or_server_code(server, tmp_path):
    (path := tmp_path / "light.csv").write_text("id,a,b\nx,1,2\ny,3,4\n")
    where = "--url", server.url, "--api-key", KEY
    for words in (("upload", str(path)), ("neighbors", "light", "--q", "1,2")):
        assert loaded_by(running(*words, *where)).isdisjoint({*HEAVY, "rich.console"})


def test_the_worker_command_loads_no_server():
    loaded = loaded_by(f"import os; os.execve = lambda *_: None\n{running('worker')}")
    assert loaded.isdisjoint(HEAVY)


def test_every_public_name_resolves():
    assert [getattr(labkin, name).__name__ for name in labkin.__all__] == labkin.__all__
    assert set(labkin.__all__) <= set(dir(labkin))
    assert not hasattr(labkin, "Nothing")
