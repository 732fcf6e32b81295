"""Options that many commands share, declared once and handed over as one argument."""

import inspect
import json
import sys
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin, get_type_hints, is_typeddict

import typer

from labkin.cli.output import Output, printable
from labkin.client import Client
from labkin.client.options import Count, Scalar
from labkin.client.session import given
from labkin.errors import InvalidInput

if TYPE_CHECKING:
    from labkin.settings import Settings

Command = Callable[..., None]
DataDir = Annotated[
    Path | None,
    typer.Option(help="The data folder: LABKIN_DATA_DIR, or else ./labkin-data.", metavar="DIR"),
]
Name = Annotated[str, typer.Argument(help="The dataset's name.", metavar="DATASET")]
OnlyDataset = Annotated[str | None, typer.Option(help="Only those of this dataset.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]

_SERVER = "Server and output"


def command(function: Command) -> Command:
    """Turn each parameter that is a `Client`, an `Output` or a TypedDict into its options.

    A TypedDict's fields are annotated with their help, and it receives those that were given.
    """
    own = inspect.signature(function).parameters
    groups = {name: group for name in own if (group := _group(own[name].annotation))}
    spread = [one.replace(kind=one.KEYWORD_ONLY) for one in own.values() if one.name not in groups]
    for _, members in sorted(groups.values(), key=lambda group: not is_typeddict(group[0])):
        spread += members

    @wraps(function)
    def gathered(**arguments: Any) -> None:
        made = {
            name: build(**given({one.name: arguments.pop(one.name) for one in members}))
            for name, (build, members) in groups.items()
        }
        function(**arguments, **made)

    gathered.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    gathered.__annotations__ = {one.name: one.annotation for one in spread}
    return gathered


def load_settings(data_dir: Path | None = None) -> "Settings":
    """The settings in the environment, with a bad one reported by its variable's name."""
    from pydantic import ValidationError

    from labkin.settings import Settings

    try:
        return Settings(data_dir=data_dir) if data_dir else Settings()
    except ValidationError as error:
        causes = (
            f"LABKIN_{'_'.join(map(str, one['loc'])).upper()}: {one['msg']}."
            for one in error.errors()
        )
        raise InvalidInput(" ".join(causes)) from None


def source(file: Path) -> Path | bytes:
    return sys.stdin.buffer.read() if str(file) == "-" else file


def confirm(question: str, yes: bool) -> None:
    if not yes and not sys.stdin.isatty():
        raise typer.BadParameter(f"{printable(question)} Confirm with --yes.")
    if not yes:
        typer.confirm(printable(question), abort=True, err=True)


def json_object(text: str) -> Any:
    try:
        if isinstance(found := json.loads(text), dict):
            return found
    except (ValueError, RecursionError):
        pass
    raise typer.BadParameter(f'{text!r} is not a JSON object, such as {{"group": "control"}}.')


def _name_or_object(text: str) -> Any:
    return json_object(text) if text.startswith("{") else text


def _count(text: str) -> Any:
    return text if text == "auto" else int(text)


def _connect(
    url: Annotated[
        str | None,
        typer.Option(help="LABKIN_URL, or else http://127.0.0.1:8000.", rich_help_panel=_SERVER),
    ] = None,
    api_key: Annotated[
        str | None,
        typer.Option(
            help="LABKIN_API_KEY, or else a local server's admin.key.", rich_help_panel=_SERVER
        ),
    ] = None,
) -> Client:
    return Client(url, api_key)


def _output(
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the reply as JSON.", rich_help_panel=_SERVER)
    ] = False,
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print the table as CSV.", rich_help_panel=_SERVER)
    ] = False,
) -> Output:
    if as_json and as_csv:
        raise typer.BadParameter("Give --json or --csv, not both.")
    return Output("json" if as_json else "csv" if as_csv else "text")


_BUILDERS: dict[Any, Callable[..., Any]] = {Client: _connect, Output: _output}


def _group(kind: Any) -> tuple[Callable[..., Any], list[inspect.Parameter]] | None:
    if is_typeddict(kind):
        return kind, _fields(kind)
    if not isinstance(kind, type) or kind not in _BUILDERS:
        return None
    members = inspect.signature(_BUILDERS[kind]).parameters.values()
    return _BUILDERS[kind], [one.replace(kind=one.KEYWORD_ONLY) for one in members]


@cache
def _fields(group: Any) -> list[inspect.Parameter]:
    hints = get_type_hints(group, include_extras=True)
    return [_option(name, hint, group.__doc__) for name, hint in hints.items()]


def _option(name: str, hint: Any, panel: str) -> inspect.Parameter:
    kind, help = get_args(hint)
    how: dict[str, Any] = {}
    if kind == Count:
        kind, how = str, {"parser": _count, "metavar": "N|auto"}
    elif kind == Scalar:
        kind = str
    elif get_origin(kind) is dict:
        kind, how = str, {"parser": json_object, "metavar": "JSON"}
    elif get_origin(kind) is list:
        help += " Repeatable."
        if kind != list[str]:
            kind, how = list[str], {"parser": _name_or_object, "metavar": "NAME|JSON"}
    flags = [f"--{name.replace('_', '-')}", *[f"-{name}"] * (len(name) == 1)]
    option = typer.Option(*flags, help=help, rich_help_panel=panel, show_default=False, **how)
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
