"""`labkin demo`: the main job from start to end, on a server that leaves nothing behind."""

import os
import secrets
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Annotated
from urllib.parse import quote, urlencode

import typer

from labkin.cli import curl
from labkin.cli.datasets import size
from labkin.cli.models import ranked as ranked_features
from labkin.cli.neighbors import ranked
from labkin.cli.options import command, load_settings
from labkin.cli.output import counted, fields, progress_bar, say, table, warnings
from labkin.cli.service import address
from labkin.client import Client
from labkin.client.options import ReadingAnyFormat, Search
from labkin.client.replies import Dataset, Model
from labkin.errors import InvalidInput
from labkin.tables.naming import name_from

_FEATURES_SHOWN, _NEIGHBORS_SHOWN, _FIELDS_SHOWN = 10, 5, 2
_REAL_DATA = ("LABKIN_DATABASE_URL", "LABKIN_REDIS_URL", "LABKIN_STORAGE_URL", "LABKIN_API_KEY")


@command
def demo(
    reading: ReadingAnyFormat,
    file: Annotated[
        Path | None, typer.Argument(exists=True, help="Your table, instead of a generated cohort.")
    ] = None,
    keep: Annotated[
        bool, typer.Option("--keep", help="Go on serving, and print a link to the page.")
    ] = False,
    save: Annotated[
        Path | None, typer.Option(help="Only save the generated cohort as CSV.", metavar="FILE")
    ] = None,
) -> None:
    """Upload a table, select features and find neighbors, on a temporary server."""
    if save:
        return _save(save, alone=not (file or keep or reading))
    if reading and not file:
        raise typer.BadParameter("The options for reading a file need a FILE.")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)  # clean up as after Ctrl-C
    key = secrets.token_urlsafe(16)
    with TemporaryDirectory(prefix="labkin-demo-") as folder, _served(Path(folder), key) as client:
        path, markers = file or Path(folder, curl.COHORT), set()
        if not file:
            from labkin.cli.cohort import write_cohort

            markers = write_cohort(path)
        calls = tour(client, path, reading, markers)
        if keep:
            calls.print_for_kept(client.url, key)
            return _keep_serving(client.url, key, calls.dataset)
        return calls.print_for_own(generated=not file)


def tour(client: Client, path: Path, reading: ReadingAnyFormat, markers: set[str]) -> curl.Calls:
    """Upload, select and search, printing each result. `markers` are those of a made-up table."""
    dataset = _upload(client, path, reading, markers)
    model = _select(client, dataset, markers)
    sample = _search(client, dataset, model)
    return curl.Calls(path, dataset["name"], reading, model is not None, sample, _NEIGHBORS_SHOWN)


def _save(path: Path, alone: bool) -> None:
    from labkin.cli.cohort import write_cohort

    if not alone:
        raise typer.BadParameter("--save goes alone.")
    write_cohort(path)
    say(f"Saved {path}.")


@contextmanager
def _served(folder: Path, key: str) -> Iterator[Client]:
    """A server in this process, so that none outlives it, and a client of it."""
    with progress_bar("Starting a temporary server"):
        for name in [name for name in os.environ if name.upper() in _REAL_DATA]:
            del os.environ[name]
        os.environ.update(LABKIN_API_KEY=key, LABKIN_LOG_LEVEL="error")
        settings = load_settings(folder / "data")
        from labkin.cli.serving import listen, serving
    with listen("127.0.0.1", 0) as listener, serving(settings) as server:
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with Client(address(listener), key) as client:
                yield client
        finally:
            server.handle_exit(signal.SIGTERM, None)
            thread.join()


def _heading(number: int, title: str, text: str) -> None:
    say()
    typer.secho(f"{number}. {title}  ", bold=True, fg="cyan", nl=False)
    say(text, bold=True)


def _upload(client: Client, path: Path, reading: ReadingAnyFormat, markers: set[str]) -> Dataset:
    stem = name_from(path.resolve().name)[:100]
    with progress_bar("Uploading") as update:
        name = stem if stem and stem.isprintable() else "demo"
        dataset = client.upload(name, path, progress=update, **reading)
    _heading(1, "Upload", f"{path.resolve().name}: {size(dataset)}")
    if markers:
        say(f"  A generated cohort, not real data: {len(markers)} markers differ by subtype,")
        say("  and all other features are noise. `labkin demo FILE` takes a table of yours.")
    else:
        read = dataset["reading"]
        say(f"  Read as {read['format']}, with the samples in {read['samples_in']}.")
    warnings(dataset)
    return dataset


def _select(client: Client, dataset: Dataset, markers: set[str]) -> Model | None:
    try:
        with progress_bar("Selecting features") as update:
            model = client.select(dataset["name"], progress=lambda job: update(job["progress"], 1))
    except InvalidInput as error:
        _heading(2, "Select", "skipped, so the search uses every feature")
        say(f"  {error.detail}")
        return None
    chosen = f"{model['n_features']:,} of {counted(dataset['n_features'], 'feature')}"
    _heading(2, "Select", f"{chosen}, chosen without labels")
    rows = ranked_features(model)
    table(
        {"rank": row["rank"], "feature": row["name"], "score": row["score"]}
        | ({"marker": row["name"] in markers} if markers else {})
        for row in rows[:_FEATURES_SHOWN]
    )
    if (more := len(rows) - _FEATURES_SHOWN) > 0:
        say(f"  and {more} more", dim=True)
    if markers:
        found = sum(row["name"] in markers for row in rows)
        chance = len(rows) * len(markers) / dataset["n_features"]
        say(f"  {found} of the {len(rows)} are markers; chance would find {chance:g}.")
    warnings(model)
    return model


def _search(client: Client, dataset: Dataset, model: Model | None) -> str:
    """Show the first sample's nearest and farthest neighbors, and return its id."""
    if not client.is_ready():
        with progress_bar("Compiling the search kernels, which happens only once"):
            while not client.is_ready():
                time.sleep(0.05)
    first = next(client.samples(dataset["name"]))
    telling = _telling_fields(client, dataset)
    _heading(3, "Search", f"the exact neighbors of sample {first['id']}")
    fields({name: first["metadata"].get(name) for name in telling})
    search = Search(k=_NEIGHBORS_SHOWN)
    if model:
        search["model"] = model["id"]
    for direction in ("nearest", "farthest"):
        search["direction"] = direction
        reply = client.neighbors(dataset["name"], sample=first["id"], **search)
        say()
        say(f"  {direction.capitalize()}", bold=True)
        for one in reply["neighbors"]:
            one["metadata"] = {name: one["metadata"].get(name) for name in telling}
        table(ranked(reply), empty="The table has no other sample.")
    warnings(reply)
    return first["id"]


def _telling_fields(client: Client, dataset: Dataset) -> list[str]:
    """The metadata that best shows whether neighbors are alike: text that forms groups."""
    varied = [one for one in client.metadata_fields(dataset["name"]) if one["n_values"] > 1]
    varied.sort(key=lambda one: (one["n_values"] > dataset["n_samples"] / 2, one["numeric"]))
    return [one["name"] for one in varied[:_FIELDS_SHOWN]]


def _keep_serving(url: str, key: str, dataset: str) -> None:
    say()
    say("Open the page:", bold=True, fg="cyan")
    say(f"  {url}/#{urlencode({'key': key, 'dataset': dataset}, quote_via=quote)}")
    say(f"  The API is at {url}/docs. Ctrl-C stops the server and deletes its data.", dim=True)
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(3600)
