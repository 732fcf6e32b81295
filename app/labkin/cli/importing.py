"""`labkin import`: pulling a LIMS's results into a dataset."""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Annotated, TypedDict

import typer

from labkin.cli.options import command
from labkin.cli.output import Output, counted, say, warn
from labkin.client import Client
from labkin.errors import Busy, InvalidInput, Unavailable

if TYPE_CHECKING:
    from labkin.lims.mirror import Report
    from labkin.lims.results import Result, Unused

app = typer.Typer(no_args_is_help=True, help="Pull a LIMS's results into a dataset.")

Dataset = Annotated[str, typer.Argument(help="The dataset to fill; it is made if absent.")]
PageSize = Annotated[int, typer.Option(min=2, help="The rows to ask for at a time.")]
Every = Annotated[
    float | None, typer.Option(min=0.1, metavar="SECONDS", help="Poll again after this long.")
]
Prune = Annotated[
    bool, typer.Option("--prune", help="Remove the values and samples that the LIMS does not list.")
]


class Columns(TypedDict, total=False):
    """The table's columns"""

    sample_column: Annotated[list[str], "The sample's id; several are joined with a slash."]
    feature_column: Annotated[str, "A long table's feature names."]
    value_column: Annotated[str, "A long table's results."]
    unit_column: Annotated[str, "A long table's units."]
    wide: Annotated[list[str], "A wide table's measurements; * matches numeric columns."]
    metadata_column: Annotated[list[str], "A column to keep as metadata."]
    order_column: Annotated[str, "Of repeated results, the highest here counts; else the last row."]
    status_column: Annotated[str, "Only rows with a --state here count."]
    state: Annotated[list[str], "A value of --status-column that counts."]


@app.command()
@command
def senaite(
    site: Annotated[str, typer.Argument(help="Such as https://lims.example.org/senaite.")],
    dataset: Dataset,
    client: Client,
    output: Output,
    state: Annotated[
        list[str] | None,
        typer.Option(help="A state that counts; verified and published by default. Repeatable."),
    ] = None,
    sample_type: Annotated[
        list[str] | None, typer.Option(help="Only samples of this type. Repeatable.")
    ] = None,
    every: Every = None,
    prune: Prune = False,
    page_size: PageSize = 200,
) -> None:
    """Import SENAITE's analyses. SENAITE_USER and SENAITE_PASSWORD are asked for if unset."""
    from labkin.lims.connection import Connection
    from labkin.lims.senaite import Senaite

    login = _credential("SENAITE_USER", hidden=False), _credential("SENAITE_PASSWORD")
    with Connection(site, auth=login) as connection:
        lims = Senaite(connection, state or ("verified", "published"), sample_type or (), page_size)
        _poll(lims.results, client, dataset, every, prune, output)


@app.command()
@command
def labkey(
    folder: Annotated[str, typer.Argument(help="Such as https://lims.example.org/Project/Assays.")],
    dataset: Dataset,
    schema: Annotated[str, typer.Option(help="Such as assay.General.Serum, study or lists.")],
    query: Annotated[str, typer.Option(help="The table or saved query, such as Data.")],
    columns: Columns,
    client: Client,
    output: Output,
    where: Annotated[
        list[str] | None, typer.Option(help="A LabKey filter, such as Site~eq=Oslo. Repeatable.")
    ] = None,
    every: Every = None,
    prune: Prune = False,
    page_size: PageSize = 1000,
) -> None:
    """Import a LabKey table, long or wide. The key is LABKEY_API_KEY, or is asked for."""
    from labkin.lims.connection import Connection
    from labkin.lims.labkey import LabKey, Layout

    layout, key = Layout(**columns), _credential("LABKEY_API_KEY").strip()
    if not (key.isascii() and key.isprintable()):  # httpx would quote it in its complaint
        raise InvalidInput("LABKEY_API_KEY holds a character that no key has. Copy it again.")
    with Connection(folder, headers={"apikey": key}) as connection:
        lims = LabKey(connection, schema, query, layout, where or (), page_size)
        _poll(lims.results, client, dataset, every, prune, output)


def _credential(variable: str, *, hidden: bool = True) -> str:
    if given := os.environ.get(variable):
        return given
    if not sys.stdin.isatty():
        raise InvalidInput(f"Set {variable}, or run this on a terminal to be asked for it.")
    return str(typer.prompt(variable, hide_input=hidden, err=True))


def _poll(
    results: Callable[[], Iterable["Result"]],
    client: Client,
    dataset: str,
    every: float | None,
    prune: bool,
    output: Output,
) -> None:
    """After the first poll, only news is printed. An outage is waited out if polls repeat."""
    from labkin.lims.mirror import mirror

    previous = None
    while True:
        try:
            report = mirror(client, dataset, list(results()), prune=prune)
        except (Unavailable, Busy, InvalidInput) as error:
            # Once a poll has worked, a strange reply is more likely a maintenance page.
            if every is None or (isinstance(error, InvalidInput) and previous is None):
                raise
            warn(f"This poll failed, and will be repeated. {error}")
        else:
            if report != (previous and previous._replace(added=0, updated=0, deleted=0)):
                _show(dataset, report, previous, output)
            previous = report
        if every is None:
            return
        time.sleep(every)


def _show(dataset: str, report: "Report", previous: "Report | None", output: Output) -> None:
    counts = {"dataset": dataset} | report._asdict()
    reply = counts | {"unused": [one._asdict() for one in report.unused]}
    output.show(
        reply, [counts | {"unused": len(report.unused)}], lambda: say(_summary(dataset, report))
    )
    sys.stdout.flush()
    known = set(previous.unused if previous else ())
    _name_unused(one for one in report.unused if one not in known)
    if report.unlisted > (previous.unlisted if previous else 0):
        samples = counted(report.unlisted, "sample")
        warn(f"Values that the LIMS does not list were kept in {samples}. --prune removes them.")


def _summary(dataset: str, report: "Report") -> str:
    if report.version is None:
        return f"The LIMS has no usable result yet, so {dataset!r} was not made."
    return (
        f"{dataset} is at version {report.version}: {counted(report.added, 'sample')} added, "
        f"{report.updated:,} updated, {report.deleted:,} deleted."
    )


def _name_unused(unused: Iterable["Unused"]) -> None:
    from labkin.tables.texts import listed

    samples = defaultdict(list)
    for one in unused:
        samples[one.feature, one.cause].append(one.sample)
    for (feature, cause), ids in samples.items():
        warn(f"{feature!r} of {listed(ids)} was left out: {cause}.")
