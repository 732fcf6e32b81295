"""`labkin upload` and `labkin datasets`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from labkin.cli.group import listing
from labkin.cli.options import Name, Yes, command, confirm, json_object, source
from labkin.cli.output import Output, counted, fields, progress_bar, say, table, warnings
from labkin.client import Client
from labkin.client.options import (
    DefaultMetric,
    ExportFormat,
    NewFeatures,
    OnConflict,
    ReadingAnyFormat,
)
from labkin.client.replies import Appended, Dataset, Preview, Record, Written
from labkin.tables.naming import name_from

app = listing("List, show, export and delete datasets.")

Ids = Annotated[list[str] | None, typer.Option(help="Only this sample. Repeatable.", metavar="ID")]
Filter = Annotated[
    Any, typer.Option(parser=json_object, help="Only samples with such metadata.", metavar="JSON")
]

_APPENDING = "Appending"
_LISTED = ("name", "n_samples", "n_features", "version", "metric", "latest_model", "updated_at")
_SHOWN_ELSEWHERE = ("n_samples", "n_features", "warnings", "advice")
_MOST_NAMED = 10


@command
def upload(
    file: Annotated[Path, typer.Argument(help="A table, a 10x folder, or - for standard input.")],
    client: Client,
    output: Output,
    reading: ReadingAnyFormat,
    name: Annotated[
        str | None,
        typer.Option("--name", "--dataset", help="The dataset; by default the file's name."),
    ] = None,
    metadata: Annotated[
        Path | None, typer.Option(help="A second table, to join by sample id.", metavar="FILE")
    ] = None,
    metric: Annotated[DefaultMetric | None, typer.Option(help="Its searches' default.")] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Show how it would be read; store nothing.")
    ] = False,
    idempotency_key: Annotated[
        str | None, typer.Option(help="A repeat with the same key stores nothing twice.")
    ] = None,
    append: Annotated[
        bool, typer.Option("--append", help="Add to a dataset.", rich_help_panel=_APPENDING)
    ] = False,
    on_conflict: Annotated[
        OnConflict | None, typer.Option(help="For ids in use.", rich_help_panel=_APPENDING)
    ] = None,
    new_features: Annotated[
        NewFeatures | None, typer.Option(help="For unknown features.", rich_help_panel=_APPENDING)
    ] = None,
    if_version: Annotated[
        int | None, typer.Option(help="Refuse any other version.", rich_help_panel=_APPENDING)
    ] = None,
) -> None:
    """Store a table as a dataset, or add it to one."""
    if not append and (on_conflict or new_features or if_version is not None):
        raise typer.BadParameter("--on-conflict, --new-features and --if-version need --append.")
    if preview and (append or metric or idempotency_key):
        raise typer.BadParameter(
            "--preview only reads the file; leave out --append, --metric and --idempotency-key."
        )
    if append and (metric or metadata):
        raise typer.BadParameter(
            "--metric and --metadata are for a new dataset. `labkin datasets join` adds metadata."
        )
    data = source(file)
    name = name if name is not None else name_from(file.resolve().name)
    if name in ("-", "") and not preview:
        raise typer.BadParameter("Give the dataset a --name.")
    options: dict[str, Any] = {**reading}
    with progress_bar(f"Uploading {file.name}") as update:
        options["progress"] = update
        if preview:
            seen = client.preview(data, metadata=metadata, **options)
        else:
            options["idempotency_key"] = idempotency_key
            if append:
                options |= {"new_features": new_features, "if_version": if_version}
                added = client.append(name, data, on_conflict or "error", **options)
            else:
                made = client.upload(name, data, metadata=metadata, metric=metric, **options)
    if preview:
        output.show(seen, _corner(seen), lambda: _print_preview(seen))
    elif append:
        output.show(added, text=lambda: _print_appended(added))
    else:
        output.show(made, text=lambda: _print_dataset(made, f"Stored {made['name']}"))


@app.command("list")
@command
def list_datasets(client: Client, output: Output) -> None:
    """List the datasets."""
    output.show_list(client.datasets(), _LISTED)


@app.command()
@command
def show(name: Name, client: Client, output: Output) -> None:
    """Show a dataset, and how its file was read."""
    dataset = client.dataset(name)
    output.show(dataset, text=lambda: _print_dataset(dataset, name))


@app.command()
@command
def samples(
    name: Name, client: Client, output: Output, sample: Ids = None, filter: Filter = None
) -> None:
    """List a dataset's samples with their metadata."""
    found = list(client.samples(name, sample, filter=filter))
    output.show(found, [beside({"id": one["id"]}, one["metadata"]) for one in found], header=["id"])


@app.command()
@command
def export(
    name: Name,
    file: Annotated[Path, typer.Argument(help="Ends in .csv, .json or .parquet.")],
    client: Client,
    sample: Ids = None,
    filter: Filter = None,
    format: Annotated[ExportFormat | None, typer.Option(help="Whatever the ending.")] = None,
    yes: Yes = False,
) -> None:
    """Save samples as a file that uploads again unchanged."""
    if str(file) == "-":
        raise typer.BadParameter("An export goes to a file, not to standard output.")
    if not format and file.suffix.lower() not in ("", ".csv", ".json", ".parquet"):
        raise typer.BadParameter("End the name in .csv, .json or .parquet, or give --format.")
    if file.is_file():
        confirm(f"Overwrite {file}?", yes)
    with progress_bar(f"Exporting {name}"):
        client.export(name, file, sample, filter=filter, format=format)
    say(f"Saved {file}.")


@app.command()
@command
def join(
    name: Name,
    file: Annotated[Path, typer.Argument(help="A table with a column of sample ids.")],
    client: Client,
    output: Output,
    id_column: Annotated[str | None, typer.Option(help="The column of sample ids.")] = None,
    sheet: Annotated[str | None, typer.Option(help="A workbook's sheet.")] = None,
) -> None:
    """Add a table of metadata to a dataset's samples."""
    output.show(client.join_metadata(name, source(file), id_column=id_column, sheet=sheet))


@app.command()
@command
def delete(
    name: Name, client: Client, sample: Ids = None, filter: Filter = None, yes: Yes = False
) -> None:
    """Delete a dataset with its models, or only some of its samples."""
    dataset = client.dataset(name)
    if sample or filter is not None:
        confirm(f"Delete these samples of {name}?", yes)
        left = client.delete_samples(name, sample, filter=filter)
        say(f"{name} now has {size(left)}.")
        warnings(left)
    else:
        confirm(f"Delete {name} ({size(dataset)}) and its models?", yes)
        client.delete_dataset(name)
        say(f"Deleted {name}.")


def size(table: Written | Preview) -> str:
    return f"{counted(table['n_samples'], 'sample')} x {counted(table['n_features'], 'feature')}"


def beside(own: dict[str, Any], record: Record | dict[str, Any]) -> dict[str, Any]:
    """A row with a sample's metadata after its `own` columns, none of which a field may hide."""
    return own | {f"metadata.{name}" if name in own else name: record[name] for name in record}


def _print_dataset(dataset: Dataset, title: str) -> None:
    say(f"{title}: {size(dataset)}", bold=True)
    own = {name: dataset.get(name) for name in ("version", "metric", "latest_model", "aliases")}
    _print_reading(dataset["reading"], own)


def _print_reading(reading: dict[str, Any], first: dict[str, Any]) -> None:
    shown = {name: _brief(reading[name]) for name in reading if name not in _SHOWN_ELSEWHERE}
    fields(first | shown)
    for advice in reading.get("advice", ()):
        say(f"Advice: {advice['detail'] if isinstance(advice, dict) else advice}")


def _brief(value: Any) -> Any:
    """An instrument's export can have hundreds of metadata columns."""
    if isinstance(value, list) and len(value) > _MOST_NAMED:
        return [*value[:_MOST_NAMED], "and more, which --json lists"]
    return value


def _print_preview(preview: Preview) -> None:
    say(f"{size(preview)}; nothing was stored", bold=True)
    _print_reading(preview["reading"], {})
    say()
    table(_corner(preview))


def _corner(preview: Preview) -> list[dict[str, Any]]:
    names = preview["feature_names"]
    return [
        beside({"": id} | dict(zip(names, values, strict=True)), record)
        for id, values, record in zip(
            preview["sample_ids"], preview["values"], preview["metadata"], strict=True
        )
    ]


def _print_appended(reply: Appended) -> None:
    say(f"{reply['name']} now has {size(reply)}", bold=True)
    counts = ("added", "replaced", "merged", "features_added", "features_ignored", "version")
    fields({name: reply.get(name) or None for name in counts})
