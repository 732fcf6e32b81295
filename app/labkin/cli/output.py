"""What commands print: tables for people, JSON and CSV for programs.

Results go to standard output; progress, warnings and errors go to standard error. Every text
passes through `printable`, and none is read as markup.
"""

import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from shutil import get_terminal_size
from typing import Any, Literal

import typer

from labkin.client.options import ClassSearch, ReadingAnyFormat

Row = Mapping[str, Any]

_WIDEST = 70  # a longer cell, such as a protein group, runs on and widens no other line
_FLAGS = {*ReadingAnyFormat.__annotations__, *ClassSearch.__annotations__}
_FLAGS |= {"on_conflict", "new_features"}


class Exit(IntEnum):
    """The exit codes other than 0."""

    ERROR = 1
    USAGE = 2
    UNAVAILABLE = 3
    FINDINGS = 4
    INCONCLUSIVE = 5


@dataclass(frozen=True)
class Output:
    """The form that `--json` or `--csv` asked for."""

    format: Literal["text", "json", "csv"] = "text"

    def show(
        self,
        reply: Any,
        rows: Iterable[Row] | None = None,
        text: Callable[[], None] | None = None,
        *,
        header: Sequence[str] = (),
    ) -> None:
        """Print `reply` as JSON, or its `rows` as CSV, or for people: by `text`, or as a table.

        Without `rows`, the reply is its own row, or its own list of rows. A CSV of no rows still
        has this `header`, since most readers refuse an empty file.
        """
        listed = rows if rows is not None else reply if isinstance(reply, list) else [reply]
        if self.format == "json":
            print(json.dumps(reply, indent=2))
        elif self.format == "csv":
            _csv(listed, header)
        elif text:
            text()
        elif rows is None and isinstance(reply, Mapping):
            fields({name: value for name, value in reply.items() if name != "warnings"})
        else:
            table(listed)
        if isinstance(reply, Mapping):
            warnings(reply)

    def show_list(self, items: Iterable[Row], columns: Sequence[str]) -> None:
        """JSON has the items whole, and a table only these of their fields."""
        items = list(items)
        rows = [{name: item.get(name) for name in columns} for item in items]
        self.show(items, rows, header=columns)


def printable(text: str) -> str:
    """Control characters written out, so that a terminal shows them and does not obey them."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def say(text: str = "", *, err: bool = False, **style: Any) -> None:
    """One line; `style` is that of `typer.style`."""
    typer.secho(printable(text), err=err, **style)


def warn(text: str) -> None:
    say(f"Warning: {with_flags(text)}", err=True, fg="yellow")


def with_flags(message: str) -> str:
    """The server's `samples_in` is --samples-in here."""
    return re.sub(
        r"`(\w+)(?:=(\w+))?`",
        lambda found: (
            f"--{found[1].replace('_', '-')} {found[2] or ''}".strip()
            if found[1] in _FLAGS
            else found[0]
        ),
        message,
    )


def warnings(reply: Row) -> None:
    for warning in reply.get("warnings") or ():
        warn(warning["detail"])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, Mapping):
        return ", ".join(f"{cell(name)}: {cell(one)}" for name, one in value.items())
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    return "" if value is None else printable(str(value))


def fields(record: Row) -> None:
    """Names and values, a pair a line; empty values are left out."""
    shown = {cell(name): text for name, value in record.items() if (text := cell(value))}
    width = max(map(len, shown), default=0)
    for name, text in shown.items():
        typer.echo(f"  {typer.style(name.ljust(width), dim=True)}  {text}")


def table(rows: Iterable[Row], empty: str = "None.") -> None:
    """Aligned columns, none cut short. Those that a terminal has no room for are left out."""
    from rich.cells import cell_len

    if not (rows := list(rows)):
        say(f"  {empty}", dim=True)
        return
    names = list(dict.fromkeys(name for row in rows for name in row))
    room = get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    columns: list[list[str]] = []
    for name in names:
        values = [row.get(name) for row in rows]
        texts = [cell(name), *_alike(values)]
        width = min(max(map(cell_len, texts)), _WIDEST)
        if (room := room - width - 2) < 0 and len(columns) >= 3:
            break
        numeric = all(type(value) in (int, float, type(None)) for value in values)
        gaps = (" " * (width - cell_len(text)) for text in texts)
        pairs = zip(texts, gaps, strict=True)
        columns.append([gap + text if numeric else text + gap for text, gap in pairs])
    header, *lines = ["  ".join(("", *line)).rstrip() for line in zip(*columns, strict=True)]
    typer.echo("\n".join([typer.style(header, dim=True), *lines]))
    if hidden := len(names) - len(columns):
        say(f"  and {counted(hidden, 'more column')}, which --csv and --json show", dim=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[..., None]]:
    """Yields `update(done, total, label=None)`. The bar shows on a terminal, and then goes."""
    if not sys.stderr.isatty():
        yield lambda *_, **__: None
        return
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        Progress,
        TaskProgressColumn,
        TextColumn,
        TimeElapsedColumn,
    )

    text = TextColumn("{task.description}", markup=False)
    columns = text, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(printable(label), total=None)

        def update(done: float, total: float, label: str | None = None) -> None:
            bar.update(task, completed=done, total=total, description=label and printable(label))

        yield update


def _alike(values: list[Any]) -> list[str]:
    """A column's cells. Numbers of like size get the same decimals, so that they line up."""
    sizes = [abs(value) for value in values if isinstance(value, float) and value]
    if not sizes or min(sizes) < max(1e-4, max(sizes) / 100) or max(sizes) > 1e9:
        return list(map(cell, values))
    decimals = max(0, 3 - math.floor(math.log10(min(sizes))))
    return [f"{one:.{decimals}f}" if isinstance(one, float) else cell(one) for one in values]


def _csv(rows: Iterable[Row], header: Sequence[str]) -> None:
    from labkin.tables.export import records_to_csv

    data = b"".join(records_to_csv(rows, header))
    if sys.stdout.isatty():
        for line in data.decode().splitlines():
            say(line)
    else:
        typer.echo(data, nl=False)
