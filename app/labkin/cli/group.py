"""Groups of commands. The top one reports every expected error in a line and an exit code."""

from typing import Any

import typer
from typer.core import TyperGroup

from labkin.cli.output import Exit, say, with_flags
from labkin.errors import Busy, LabkinError, Unavailable


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # as after `| head`, which Typer ends quietly
            raise
        except (LabkinError, OSError) as error:
            say(f"Error: {with_flags(str(error))}", err=True, fg="red")
            passing = isinstance(error, Unavailable | Busy)
            raise typer.Exit(Exit.UNAVAILABLE if passing else Exit.ERROR) from None


class _ListsByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] != "--help"):
            args = ["list", *args]
        return super().parse_args(ctx, args)


def listing(help: str) -> typer.Typer:
    """A group of commands that runs its `list` when none is named."""
    return typer.Typer(cls=_ListsByDefault, help=help)
