import os
import re
import signal
import socket
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
from typer.testing import CliRunner

import labkin
from labkin.cli import app, serving
from labkin.service import child
from tests.servers import kill_tree


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("LABKIN_")]:
        monkeypatch.delenv(name)


def test_serve_worker_and_client_meet_with_no_settings(tmp_path):
    command = [sys.executable, "-m", "labkin"]
    serve = [*command, "serve", "--port", "0", "--no-worker"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        worker = subprocess.Popen([*command, "worker"])
        try:
            banner = "".join(islice(server.stdout, 7))
            assert "labkin-data/admin.key" in banner
            assert (tmp_path / "labkin-data/admin.key").read_text().strip() not in banner
            with labkin.Client(re.search(r"(http://\S+)/docs", banner)[1]) as client:
                client.upload("x", np.random.default_rng(0).normal(size=(9, 4)))
                assert client.wait(client.start_select("x")["id"], timeout=120)["model"]
        finally:
            kill_tree(worker)
            kill_tree(server)


@pytest.mark.parametrize("line", ["serve --port 0", "worker"])
def test_a_bad_setting_is_named_without_its_value(line):
    settings = {"LABKIN_MAX_K": "-1", "LABKIN_DATABASE_URL": "oracle://user:secret@db"}
    result = CliRunner(env=settings).invoke(app, line, catch_exceptions=False)
    assert result.exit_code == 1
    assert all(name in result.stderr for name in settings)
    assert "secret" not in result.output


def test_a_port_in_use_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        line = f"serve --port {taken.getsockname()[1]}"
        result = CliRunner().invoke(app, line, catch_exceptions=False)
    assert (result.exit_code, "--port" in result.stderr) == (3, True)
    assert list(tmp_path.iterdir()) == []


def test_the_fork_server_starts_deaf_to_ctrl_c(monkeypatch):
    before, inherited = signal.getsignal(signal.SIGINT), []
    monkeypatch.setattr(
        child, "preload", lambda _: inherited.append(signal.getsignal(signal.SIGINT))
    )
    serving._start_fork_server()
    assert inherited == [signal.SIG_IGN]
    assert signal.getsignal(signal.SIGINT) == before
