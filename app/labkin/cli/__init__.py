"""The `labkin` command. Its modules import what is heavy only once a command runs."""

import typer

from labkin.cli import service
from labkin.cli.group import Commands

app = typer.Typer(
    cls=Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


@app.callback()
def labkin() -> None:
    """Label-free feature selection and exact neighbors for laboratory samples."""


app.command()(service.serve)


def main() -> None:
    app(prog_name="labkin")
