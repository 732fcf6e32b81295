"""The API server, and the worker process that it keeps alive."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from labkin.errors import Unavailable
from labkin.service import logs
from labkin.service.loops import Loops
from labkin.settings import Settings

if TYPE_CHECKING:
    from labkin.api.transport import HttpServer

WORKER = [sys.executable, "-P", "-m", "labkin_workers"]


def listen(host: str, port: int) -> socket.socket:
    """Bind first, so that a port in use is refused before anything starts. Port 0 is any."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise Unavailable(f"Cannot listen on {host}, port {port}: {error}. Try --port.") from None


@contextmanager
def serving(settings: Settings, *, with_worker: bool = True) -> Iterator["HttpServer"]:
    """The service on its data, ready to be `run` on a socket."""
    logs.configure(settings)
    with closing(Supervisor(settings)) as worker:
        if with_worker:
            worker.revive()  # before the slow imports below, so that it makes its own meanwhile
        from labkin.api.transport import HttpServer
        from labkin.service import keys
        from labkin.service.server import Server

        with closing(Server(settings)) as server, Loops() as loops:
            keys.ensure_first(server)
            if with_worker:
                loops.every(0.5, worker.revive)
            server.start()
            _start_fork_server()
            yield HttpServer(server)


def _start_fork_server() -> None:
    """It inherits our deafness to Ctrl-C, which would end its imports in a traceback."""
    from labkin.service import child

    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        child.preload("labkin.service.uploads")
    finally:
        signal.signal(signal.SIGINT, handler)


class Supervisor:
    """Starts a worker again whenever it dies. The worker ends when its input closes with us."""

    def __init__(self, settings: Settings) -> None:
        self._environment = os.environ | settings.environment()
        self._process: subprocess.Popen[bytes] | None = None

    def close(self) -> None:
        if self._process:
            try:
                self._process.communicate(timeout=10)
            except subprocess.TimeoutExpired:
                self._process.kill()

    def revive(self) -> None:
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                [*WORKER, "--attached"],
                stdin=subprocess.PIPE,
                env=self._environment,
                process_group=0,  # Ctrl-C is ours to hear: requests finish before the worker stops
            )
