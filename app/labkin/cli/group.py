"""The top command, which reports every expected error in a line and an exit code."""

from typing import Any

import typer
from typer.core import TyperGroup

from labkin.cli.output import Exit, say
from labkin.errors import Busy, LabkinError, Unavailable


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # as after `| head`, which Typer ends quietly
            raise
        except (LabkinError, OSError) as error:
            say(f"Error: {error}", err=True, fg="red")
            passing = isinstance(error, Unavailable | Busy)
            raise typer.Exit(Exit.UNAVAILABLE if passing else Exit.ERROR) from None
