"""The `labkin` command. Its modules import what is heavy only once a command runs."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from labkin.cli import (
    backups,
    datasets,
    demo,
    importing,
    jobs,
    keys,
    models,
    neighbors,
    quality,
    service,
    webhooks,
)
from labkin.cli.group import Commands

app = typer.Typer(
    cls=Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"labkin {version('labkin')}")
        raise typer.Exit


@app.callback()
def labkin(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Label-free feature selection and exact neighbors for laboratory samples."""


app.command()(demo.demo)
app.command()(service.serve)
app.command()(service.worker)
app.command()(datasets.upload)
app.command()(models.select)
app.command()(neighbors.neighbors)
app.command()(quality.classify)
app.command()(quality.check)
app.command()(backups.backup)
app.command()(backups.restore)
app.add_typer(datasets.app, name="datasets")
app.add_typer(models.app, name="models")
app.add_typer(jobs.app, name="jobs")
app.add_typer(keys.app, name="keys")
app.add_typer(importing.app, name="import")
app.add_typer(webhooks.app, name="webhooks")


def main() -> None:
    # httpx loads its own command line, and Click, Rich and Pygments with it, unless that fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    gc.set_threshold(10_000)  # imports make many objects and little garbage
    atexit.register(gc.freeze)  # and a last collection frees nothing that exiting does not
    app(prog_name="labkin")
