"""labkin's own processes, run for real on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from uuid import uuid4

import httpx
import psutil

KEY = "the-tests-admin-key"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=30):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not within {seconds} s"
        time.sleep(0.03)
    return value


def ok(response, status=None):
    """The reply's JSON, once its status is as expected."""
    assert response.status_code == status if status else response.is_success, response.text
    return response.json() if response.content else None


def refused(response, status):
    """The detail of the problem document that `response` must be."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]


def kill_tree(process):
    """`kill -9` of a process and all that it started."""
    if process.poll() is None:
        root = psutil.Process(process.pid)
        root.suspend()  # or it could start another meanwhile
        for member in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


class Labkin:
    """`labkin serve` on a data folder; `settings` are named as in `Settings`.

    `variables` join its environment, and `log` is a file for its standard error.
    """

    def __init__(self, data_dir, *arguments, variables=(), log=None, **settings):
        self.data_dir = data_dir
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.arguments = arguments
        self.log = log
        usual = {"data_dir": data_dir, "api_key": KEY, "lease_seconds": 2, "log_level": "warning"}
        self.settings = settings = usual | settings
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("LABKIN_", "AWS_"))}
        self.environment = inherited | {f"LABKIN_{k.upper()}": str(v) for k, v in settings.items()}
        self.environment.update(variables)
        self.http = self.client(KEY)

    def client(self, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def spawn(self, *arguments, **options):
        """Another `labkin` command, with this server's settings."""
        command = [sys.executable, "-m", "labkin", *map(str, arguments)]
        streams = {"stdout": subprocess.DEVNULL, "stderr": self.log}
        return subprocess.Popen(command, env=self.environment, **streams | options)

    def launch(self):
        self.process = self.spawn("serve", "--port", self.port, *self.arguments)
        return self

    def ready(self):
        eventually(self._is_ready, 240)
        return self

    def start(self):
        return self.launch().ready()

    def kill(self):
        """`kill -9` of the server and all that it started."""
        kill_tree(self.process)

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def upload(self, values, **table):
        """Store a dataset under a fresh name, and return the name."""
        name = uuid4().hex[:12]
        values = values.tolist() if hasattr(values, "tolist") else values
        ok(
            self.http.post("/datasets", params={"name": name}, json={"values": values, **table}),
            201,
        )
        return name

    def select(self, dataset, **request):
        """Fit a model, and return its id."""
        return ok(self.http.post("/select?wait=100", json={"dataset": dataset, **request}), 200)[
            "model"
        ]

    def neighbors(self, **query):
        return ok(self.http.post("/neighbors", json=query))

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        self.http.close()

    def _is_ready(self):
        assert self.process.poll() is None, "the server ended"
        with suppress(httpx.TransportError):
            return self.http.get("/ready").is_success
