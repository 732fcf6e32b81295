"""`labkin serve` and `labkin worker`."""

from typing import Annotated

import typer

from labkin.cli.options import DataDir, load_settings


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
        server.run([listener])
