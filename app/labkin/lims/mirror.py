"""Bringing a dataset into line with a LIMS, by writing only the samples that differ.

Nothing is remembered between polls, so one that is cut short anywhere is finished by the next.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from labkin.client import Client
from labkin.client.session import route
from labkin.errors import Busy, Conflict, InvalidInput, NotFound
from labkin.lims.results import Result, Sample, Unused, settle

_ATTEMPTS = 5
_BATCH_CELLS = 1_000_000


class Report(NamedTuple):
    """`unlisted` counts the samples that keep values of which the LIMS says nothing."""

    version: int | None
    added: int
    updated: int
    deleted: int
    unlisted: int
    unused: list[Unused]


class _Stored(NamedTuple):
    version: int | None
    features: list[str]
    samples: dict[str, Sample]
    units: dict[str, str]
    zeros_missing: bool = False


def mirror(client: Client, name: str, results: Sequence[Result], *, prune: bool) -> Report:
    """Cells that the LIMS lists follow it. The others stay, unless `prune` removes them."""
    if prune and not results:
        raise InvalidInput("The LIMS lists no results, so --prune would empty the dataset.")
    for _ in range(_ATTEMPTS):
        try:
            return _reconcile(client, name, _read(client, name), results, prune)
        except Conflict:  # someone else wrote since it was read
            continue
    raise Busy(f"Other writes keep changing {name!r}. Try again shortly.")


def _read(client: Client, name: str) -> _Stored:
    try:
        dataset = client.dataset(name)
    except NotFound:
        return _Stored(None, [], {}, {})
    table = client.request("GET", route("datasets", name, "samples"), params={"format": "table"})
    features = table["feature_names"]
    rows = zip(table["sample_ids"], table["values"], table["metadata"], strict=True)
    samples = {id: Sample(_present(features, values), record) for id, values, record in rows}
    units, zeros = _present(features, table.get("units", ())), dataset["reading"].get("zeros")
    return _Stored(dataset["version"], features, samples, units, zeros == "missing")


def _present(features: list[str], items: Iterable[Any]) -> dict[str, Any]:
    return {name: item for name, item in zip(features, items, strict=False) if item is not None}


def _reconcile(
    client: Client, name: str, stored: _Stored, results: Sequence[Result], prune: bool
) -> Report:
    listed, units, unused = settle(results, stored.units)
    wanted = {id: Sample({}, old.metadata) for id, old in stored.samples.items()} if prune else {}
    for id, new in listed.items():
        old = wanted.get(id) or stored.samples.get(id, Sample())
        cells = old.cells | new.cells
        if stored.zeros_missing:  # as the dataset will store them, or they would differ for ever
            cells |= {feature: None for feature, cell in new.cells.items() if cell == 0}
        wanted[id] = Sample(_present(list(cells), cells.values()), old.metadata | new.metadata)
    emptied = [id for id in stored.samples if id in wanted and not wanted[id].cells]
    changed = {id: new for id, new in wanted.items() if new.cells and new != stored.samples.get(id)}
    if emptied and not changed and len(emptied) == len(stored.samples):
        last = emptied.pop()  # a dataset must keep one sample
        changed = {last: wanted[last]} if stored.samples[last].cells else {}

    version = stored.version
    for table in _tables(changed, stored.features, units):
        version = _write(client, name, table, version)
    if emptied:
        version = client.delete_samples(name, emptied, if_version=version)["version"]
    added = len(changed.keys() - stored.samples.keys())
    unlisted = 0 if prune else _count_unlisted(stored.samples, listed)
    return Report(version, added, len(changed) - added, len(emptied), unlisted, unused)


def _tables(
    samples: dict[str, Sample], known: list[str], units: dict[str, str]
) -> Iterator[dict[str, Any]]:
    features = list(dict.fromkeys(chain(known, *(sample.cells for sample in samples.values()))))
    ids, size = list(samples), _BATCH_CELLS // (len(features) + 1) + 1
    for start in range(0, len(ids), size):
        batch = ids[start : start + size]
        yield {
            "sample_ids": batch,
            "feature_names": features,
            "units": list(map(units.get, features)),
            "metadata": [samples[id].metadata for id in batch],
            "values": [list(map(samples[id].cells.get, features)) for id in batch],
        }


def _write(client: Client, name: str, table: dict[str, Any], version: int | None) -> int:
    """Whole samples are replaced, since a merge cannot take a retracted value away."""
    if version is None:
        return client.upload(name, table)["version"]
    return client.append(name, table, "replace", new_features="add", if_version=version)["version"]


def _count_unlisted(stored: dict[str, Sample], listed: dict[str, Sample]) -> int:
    return sum(
        not old.cells.keys() <= listed.get(id, Sample()).cells.keys() for id, old in stored.items()
    )
