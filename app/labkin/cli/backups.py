"""`labkin backup` and `labkin restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labkin.cli.options import DataDir, load_settings
from labkin.cli.output import counted, say

if TYPE_CHECKING:
    from labkin.store.backups import Contents


def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder.")], data_dir: DataDir = None
) -> None:
    """Copy the service's data into a folder, while it serves. Run it with the same settings."""
    from labkin.service.backups import back_up

    say(f"Backed up {_described(back_up(load_settings(data_dir), folder))} to {folder}.")


def restore(
    folder: Annotated[Path, typer.Argument(help="What `labkin backup` made.")],
    data_dir: DataDir = None,
) -> None:
    """Fill a new data folder or database from a backup, before any server starts on it."""
    from labkin.service.backups import restore

    say(f"Restored {_described(restore(load_settings(data_dir), folder))}.")
    say("The same keys work. If you have lost the admin key, start with a new LABKIN_API_KEY.")


def _described(contents: "Contents") -> str:
    datasets, models = counted(contents.n_datasets, "dataset"), counted(contents.n_models, "model")
    return f"{datasets} and {models} ({contents.n_bytes / 1e6:,.1f} MB)"
