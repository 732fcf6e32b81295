"""Adding, replacing and merging samples."""

from dataclasses import replace
from itertools import count, islice
from typing import Literal

import numpy as np

from labkin.errors import Conflict, InvalidInput, TooLarge
from labkin.service.call import Call, once
from labkin.service.revisions import Change, commit
from labkin.service.uploads import Upload, parsed, read_limits
from labkin.settings import Settings
from labkin.store.schema import Document
from labkin.store.segments import FeatureFile
from labkin.store.snapshot import Part, Snapshot
from labkin.tables.fill import Fill
from labkin.tables.metadata import unknown
from labkin.tables.stack import align, check_units, concatenate, overlay
from labkin.tables.table import Indices, Table

OnConflict = Literal["error", "replace", "merge"]
NewFeatures = Literal["error", "add", "ignore"]


@once
def append(
    call: Call,
    name: str,
    upload: Upload,
    on_conflict: OnConflict,
    new_features: NewFeatures | None,
    if_version: int | None,
) -> Document:
    """A merge gathers results as they arrive, so by default it alone may bring new features."""
    server = call.server
    unknown_features = new_features or ("add" if on_conflict == "merge" else "error")
    dataset = call.dataset(name)
    known = server.indexes.snapshot(dataset).features.place_of
    upload = upload.joining(zeros_missing=dataset.reading.get("zeros") == "missing")
    with parsed(server, upload, known.keys()) as table:

        def plan(snapshot: Snapshot) -> Change:
            return _plan(snapshot, table, on_conflict, unknown_features, server.settings)

        return commit(call, name, "samples.append", plan, if_version)


def _plan(
    snapshot: Snapshot,
    given: Table,
    on_conflict: OnConflict,
    new_features: NewFeatures,
    settings: Settings,
) -> Change:
    stored = snapshot.features
    places, names = _match(stored, given, new_features)
    check_units(given, places, stored.names, stored.annotations.get("unit", ()))
    if given.reading.get("sample_ids") == "generated":
        given = replace(given, sample_ids=_fresh_ids(snapshot, len(given.values), on_conflict))
    found = [snapshot.find(sample) for sample in given.sample_ids]
    known = {row: where for row, where in enumerate(found) if where}
    if known and on_conflict == "error":
        raise Conflict(
            f"{len(known)} of these samples are stored already, such as "
            f"{given.sample_ids[next(iter(known))]!r}. Set `on_conflict` to replace or merge."
        )
    _check_size(snapshot.dataset.n_samples + len(found) - len(known), len(names), settings)

    table = _narrowed(align(given, places, names), snapshot.parts[0].cells.values.dtype)
    if known and on_conflict == "merge":
        table = _merged(snapshot, table, known)
    change, fresh = Change(snapshot), count(snapshot.dataset.next_sequence)
    change.added = (
        table,
        np.array([change.drop(*where) if where else next(fresh) for where in found]),
    )
    change.features = _revised(stored, given, table, places)
    matched = int(((places >= 0) & (places < len(stored.names))).sum())
    change.summary = {
        "added": len(found) - len(known),
        "replaced": len(known) if on_conflict == "replace" else 0,
        "merged": len(known) if on_conflict == "merge" else 0,
        "features_added": len(names) - len(stored.names),
        "features_ignored": int((places < 0).sum()),
        "coverage": matched / len(stored.names),
    }
    warnings = list(given.reading.get("warnings", []))
    if matched < len(stored.names) and on_conflict != "merge":
        detail = (
            f"The upload has {matched} of the {len(stored.names)} features; the rest are missing."
        )
        warnings.append({"code": "partial_coverage", "detail": detail})
    change.reply = {"reading": given.reading, "warnings": warnings}
    if given.reading.get("sample_ids") == "generated":
        change.reply["sample_ids"] = given.sample_ids
    return change


def _match(
    stored: FeatureFile, table: Table, new_features: NewFeatures
) -> tuple[Indices, list[str]]:
    """Each of the table's features' place in the dataset (-1 for none), and the dataset's names."""
    given, names = table.feature_names, stored.names
    if table.reading.get("feature_names") == "generated":
        if len(given) != len(names):
            raise InvalidInput(
                f"These samples have {len(given)} values each, but the dataset has {len(names)} "
                "features. Give them all in the dataset's order, or name them."
            )
        return np.arange(len(names)), names
    places = np.array([stored.place_of.get(name, -1) for name in given], np.intp)
    new = [given[column] for column in np.flatnonzero(places < 0)]
    if new and new_features == "add":
        places[places < 0] = len(names) + np.arange(len(new))
        return places, names + new
    if new and (new_features == "error" or len(new) == len(given)):
        raise InvalidInput(
            f"{len(new)} of the upload's {len(given)} features are not in the dataset. "
            f"{unknown('feature', new[0], names).detail} Set `new_features` to add or ignore."
        )
    return places, names


def _fresh_ids(snapshot: Snapshot, n: int, on_conflict: OnConflict) -> list[str]:
    if on_conflict != "error":
        raise InvalidInput(f"To {on_conflict} samples, give their ids; the upload has none.")
    numbers = map(str, count(snapshot.dataset.next_sequence))
    return list(islice((number for number in numbers if not snapshot.find(number)), n))


def _check_size(n_samples: int, n_features: int, settings: Settings) -> None:
    for setting, size, what in (
        ("max_samples", n_samples, "samples"),
        ("max_features", n_features, "features"),
    ):
        if size > getattr(settings, setting):
            raise TooLarge(settings.past(setting, f"The dataset would have {size:,} {what}"))
    if (cells := n_samples * n_features) > read_limits(settings).max_cells:
        raise TooLarge(settings.past("memory_budget", f"{cells:,} cells need too much memory"))


def _narrowed(table: Table, dtype: np.dtype[np.floating]) -> Table:
    """In the dataset's precision where that loses nothing: else one row would double its size."""
    with np.errstate(over="ignore"):
        narrow = table.values.astype(dtype, copy=False)
    return replace(table, values=narrow) if np.array_equal(narrow, table.values, True) else table


def _merged(snapshot: Snapshot, table: Table, known: dict[int, tuple[Part, int]]) -> Table:
    earlier = concatenate([snapshot.table(part, np.array([row])) for part, row in known.values()])
    earlier = align(earlier, np.arange(len(earlier.feature_names)), table.feature_names)
    return overlay(table, np.array(list(known)), earlier)


def _revised(
    stored: FeatureFile, given: Table, table: Table, places: Indices
) -> FeatureFile | None:
    """The features with the names, annotations and fill values that they lacked; None if none."""
    names = table.feature_names
    padding = len(names) - len(stored.names)
    annotations = {kind: own + [None] * padding for kind, own in stored.annotations.items()}
    for kind, values in given.annotations.items():
        own = annotations.get(kind) or [None] * len(names)
        for place, value in zip(places.tolist(), values, strict=True):
            if place >= 0 and own[place] is None and value is not None:
                own[place], annotations[kind] = value, own
    fill = Fill._make(np.pad(part, (0, padding), constant_values=np.nan) for part in stored.fill)
    unfilled = np.isnan(fill.medians)
    if unfilled.any():
        fill = Fill._make(
            np.where(unfilled, *pair) for pair in zip(Fill.fit(table), fill, strict=True)
        )
    first_values = np.isfinite(fill.medians[unfilled]).any()
    changed = padding or first_values or annotations != stored.annotations
    return FeatureFile(names, annotations, fill) if changed else None
