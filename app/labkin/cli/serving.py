"""The API server, and the worker process that it keeps alive."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

import uvicorn

from labkin.api.app import create_app
from labkin.errors import Unavailable
from labkin.service import child, keys
from labkin.service.loops import Loops
from labkin.service.server import Server
from labkin.settings import Settings

WORKER = [sys.executable, "-P", "-m", "labkin_workers"]


class HttpServer(uvicorn.Server):
    def __init__(self, server: Server) -> None:
        config = uvicorn.Config(
            create_app(server),
            access_log=False,  # URLs hold sample values
            log_config=None,
            lifespan="off",
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=20,
        )
        super().__init__(config)
        self._server = server

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._server.stopping = True
        self.force_exit, self.should_exit = self.should_exit, True


def listen(host: str, port: int) -> socket.socket:
    """Bind first, so that a port in use is refused before anything starts. Port 0 is any."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise Unavailable(f"Cannot listen on {host}, port {port}: {error}. Try --port.") from None


@contextmanager
def serving(settings: Settings, *, with_worker: bool = True) -> Iterator[HttpServer]:
    """The service on its data, ready to be `run` on a socket."""
    server = Server(settings)
    worker = Supervisor(settings)
    try:
        keys.ensure_first(server)
        if with_worker:
            worker.start()
        child.preload("labkin.service.uploads")
        server.start()
        yield HttpServer(server)
    finally:
        worker.stop()
        server.close()


class Supervisor:
    """Starts a worker again whenever it dies. The worker ends when its input closes with us."""

    def __init__(self, settings: Settings) -> None:
        self._environment = os.environ | settings.environment()
        self._process: subprocess.Popen[bytes] | None = None
        self._loops = Loops()

    def start(self) -> None:
        self._revive()
        self._loops.every(0.5, self._revive)

    def stop(self) -> None:
        self._loops.stop()
        if self._process:
            try:
                self._process.communicate(timeout=10)
            except subprocess.TimeoutExpired:
                self._process.kill()

    def _revive(self) -> None:
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                [*WORKER, "--attached"],
                stdin=subprocess.PIPE,
                env=self._environment,
                process_group=0,  # Ctrl-C is ours to hear: requests finish before the worker stops
            )
