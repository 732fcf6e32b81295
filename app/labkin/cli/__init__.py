"""The `labkin` command."""

from pathlib import Path

import typer

app = typer.Typer(no_args_is_help=True, add_completion=False)


@app.callback()
def labkin() -> None:
    """Label-free feature selection and exact neighbors for laboratory samples."""


@app.command()
def serve(
    host: str = "127.0.0.1", port: int = 8000, data_dir: Path | None = None, worker: bool = True
) -> None:
    """Run the service, with a worker."""
    from labkin.cli.serving import listen, serving
    from labkin.settings import Settings

    settings = Settings(data_dir=data_dir) if data_dir else Settings()
    with listen(host, port) as listener, serving(settings, with_worker=worker) as server:
        server.run([listener])


def main() -> None:
    app()
