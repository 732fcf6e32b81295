"""`labkin neighbors`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from labkin.cli.datasets import beside
from labkin.cli.options import command, json_object, source
from labkin.cli.output import Output, counted, fields, progress_bar, say, table, warn
from labkin.client import Client
from labkin.client.options import Reading, Search
from labkin.client.replies import Batch, Found, Searched

Dataset = Annotated[str | None, typer.Argument(help="May be left out while there is only one.")]
Sample = Annotated[
    list[str] | None, typer.Option(help="A stored sample; repeat it for a mean.", metavar="ID")
]
Values = Annotated[
    str | None,
    typer.Option("--q", "-q", help="Raw values: 1.2,0.4,... or TP53:1.2,...", metavar="VALUES"),
]
Queries = Annotated[
    Path | None, typer.Option(help="A table of queries, or - for standard input.", metavar="FILE")
]
Metadata = Annotated[
    Any, typer.Option(parser=json_object, help="The metadata of --q.", metavar="JSON")
]

_COLUMNS = ("rank", "id", "distance")


@command
def neighbors(
    search: Search,
    reading: Reading,
    client: Client,
    output: Output,
    dataset: Dataset = None,
    sample: Sample = None,
    q: Values = None,
    queries: Queries = None,
    metadata: Metadata = None,
) -> None:
    """Find the samples nearest to, or farthest from, a query."""
    require_one(sample=sample, q=q, queries=queries)
    if reading and not queries:
        raise typer.BadParameter("The options for reading a file need --queries.")
    if metadata is not None and queries:
        raise typer.BadParameter("--metadata describes --q; a file holds its own.")
    if queries:
        options: dict[str, Any] = {**search, **reading}
        with progress_bar("Searching") as update:
            batch = client.neighbors_batch(dataset, source(queries), progress=update, **options)
        return _show_batch(batch, output)
    reply = client.neighbors(dataset, q, sample=sample, metadata=metadata, **search)
    return output.show(
        reply, ranked(reply), lambda: print_found(reply, reply, sample), header=_COLUMNS
    )


def require_one(**options: Any) -> None:
    if sum(value is not None for value in options.values()) != 1:
        raise typer.BadParameter(f"Give exactly one of --{', --'.join(options)}.")


def ranked(found: Found, **first: Any) -> list[dict[str, Any]]:
    imputed = any(one["imputed"] for one in found["neighbors"])
    return [
        beside(
            {**first, "rank": rank, "id": one["id"], "distance": one["distance"]}
            | ({"imputed": one["imputed"]} if imputed else {}),
            one["metadata"],
        )
        for rank, one in enumerate(found["neighbors"], 1)
    ]


def _show_batch(batch: Batch, output: Output) -> None:
    def text() -> None:
        for result in batch["results"]:
            print_found(batch, result, [result["query"]])
            say()

    rows = (row for result in batch["results"] for row in ranked(result, query=result["query"]))
    output.show(batch, rows, text, header=("query", *_COLUMNS))
    for result in batch["results"]:
        for warning in result.get("warnings", ()):
            warn(f"{result['query']}: {warning['detail']}")


def print_found(searched: Searched, found: Found, ids: list[str] | None) -> None:
    name = ", ".join(ids or ["the query"])
    heading = "Nearest to" if searched["direction"] == "nearest" else "Farthest from"
    how = f"{searched['metric']} on {counted(found['features_used'], 'feature')}"
    say(f"{heading} {name} in {searched['dataset']}: {how}", bold=True)
    table(ranked(found), empty="No sample qualifies.")
    if found.get("no_close_match"):
        say("  No close match: the nearest is unusually far for this dataset.", fg="yellow")
    if not found["exact"]:
        say("  Only the top-priority dimensions were compared.", dim=True)
    if explanation := found.get("explain"):
        _print_explanation(explanation, [one["id"] for one in found["neighbors"]])


def _print_explanation(explanation: dict[str, Any], ids: list[str]) -> None:
    say()
    priorities = [one["feature"] for one in explanation["priorities"]]
    fields({"data read": f"{explanation['share_read']:.1%}", "top priorities": priorities})
    say()
    table(
        {"id": id, "weighs most": [f"{one['feature']} {one['share']:.0%}" for one in parts[:5]]}
        for id, parts in zip(ids, explanation["contributions"], strict=False)
    )
