"""`labkin serve` and `labkin worker`."""

import os
import socket
from typing import Annotated

import typer

from labkin.cli.options import DataDir, load_settings
from labkin.cli.output import fields, say


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 opens it to other machines.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes any free port.")] = 8000,
    data_dir: DataDir = None,
    worker: Annotated[bool, typer.Option(help="Keep a worker running for the jobs.")] = True,
) -> None:
    """Run the service."""
    from labkin.cli.serving import listen, serving

    settings = load_settings(data_dir)
    with listen(host, port) as listener, serving(settings, with_worker=worker) as server:
        url = address(listener)
        key_file = settings.key_file if settings.key_file.exists() else "one made earlier"
        say(f"labkin is listening on {host}, port {listener.getsockname()[1]}", bold=True)
        fields(
            {
                "page": f"{url}/",
                "API": f"{url}/docs",
                "key": "LABKIN_API_KEY" if settings.api_key else key_file,
                "data": settings.data_dir.resolve(),
                "worker": None if worker else "none: jobs wait for `labkin worker`",
            }
        )
        say("A first start compiles the search kernels; searches wait for that.", dim=True)
        server.run([listener])


def worker(data_dir: DataDir = None) -> None:
    """Run one more worker, on the same settings as the service."""
    from labkin.cli.serving import WORKER

    os.execve(WORKER[0], WORKER, os.environ | load_settings(data_dir).environment())


def address(listener: socket.socket) -> str:
    """The URL at which this machine reaches `listener`."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
