"""A table as a reader leaves it, and the checks that make it a `Table`."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labkin.errors import InvalidInput
from labkin.tables.blocks import blocks
from labkin.tables.cells import not_a_number
from labkin.tables.options import DEFAULT_LIMITS, ReadLimits, ReadOptions, SamplesIn
from labkin.tables.table import NO_LIMITS, Floats, Indices, Limits, Record, Scalar, Table
from labkin.tables.texts import listed, records_of

MOST_LISTED = 100  # names in a reading


class Request(NamedTuple):
    """What the caller said about the file."""

    options: ReadOptions = ReadOptions()
    limits: ReadLimits = DEFAULT_LIMITS
    known_features: Collection[str] = ()

    def assuming(self, **defaults: Any) -> "Request":
        """With a format's own choices for the options that the caller left out."""
        unset = {key: one for key, one in defaults.items() if getattr(self.options, key) is None}
        return self._replace(options=self.options.model_copy(update=unset))

    def check_shape(self, n_rows: int, n_columns: int, samples_in: SamplesIn) -> None:
        shape = (n_rows, n_columns) if samples_in == "rows" else (n_columns, n_rows)
        self.limits.check_shape(*shape)


@dataclass
class Axis:
    """The labels of the rows or of the columns (None if the source has none), and their fields."""

    labels: list[str] | None = None
    fields: dict[str, list[Scalar]] = field(default_factory=dict)

    def take(self, positions: Indices) -> "Axis":
        kept = positions.tolist()
        return Axis(
            self.labels and [self.labels[at] for at in kept],
            {name: [cells[at] for at in kept] for name, cells in self.fields.items()},
        )


@dataclass
class Draft:
    """A matrix as it lies in the source, where the samples may be the columns."""

    values: Floats
    rows: Axis = field(default_factory=Axis)
    columns: Axis = field(default_factory=Axis)
    limits: Limits = NO_LIMITS
    samples_in: SamplesIn = "rows"
    reading: dict[str, Any] = field(default_factory=dict)
    records: list[Record] | None = None  # where the source has its metadata by sample

    def warn(self, code: str, detail: str) -> None:
        self.reading.setdefault("warnings", []).append({"code": code, "detail": detail})

    def keep_rows(self, rows: Indices) -> None:
        self.limits = self.limits.of_rows(rows, len(self.values))
        self.values, self.rows = self.values[rows], self.rows.take(rows)

    def transposed(self) -> "Draft":
        limits = self.limits._replace(rows=self.limits.columns, columns=self.limits.rows)
        samples_in: SamplesIn = "rows" if self.samples_in == "columns" else "columns"
        return Draft(self.values.T, self.columns, self.rows, limits, samples_in, self.reading)


def as_floats(array: NDArray[Any]) -> Floats:
    """float32 where that holds every value of the array's type, otherwise float64."""
    if array.dtype.kind not in "biuf":
        raise InvalidInput(f"The array holds {array.dtype} values, not real numbers.")
    return array.astype(np.float32 if np.can_cast(array.dtype, np.float32) else float, copy=False)


def finish(draft: Draft, request: Request) -> Table:
    """Put the samples in rows, make the labels unique, check the values and count the gaps."""
    reading = draft.reading
    reading.setdefault("samples_in", draft.samples_in)
    draft = draft if draft.samples_in == "rows" else draft.transposed()
    n_samples, n_features = draft.values.shape
    if not n_samples or not n_features:
        raise InvalidInput(
            f"The table is empty: it has no {'features' if n_samples else 'samples'}."
        )
    request.limits.check_shape(n_samples, n_features)
    ids = _unique(draft, draft.rows.labels, n_samples, "sample_ids")
    names = _unique(draft, draft.columns.labels, n_features, "feature_names")
    values = _blank(np.ascontiguousarray(draft.values), request, reading)
    metadata = draft.records or records_of(draft.rows.fields, n_samples)
    fields = dict.fromkeys(chain(draft.rows.fields, *draft.records or ()))
    n_censored = len(draft.limits.rows)
    defaults: dict[str, Any] = {"layout": "wide", "id_column": None, "warnings": [], "advice": []}
    reading = reading | {key: value for key, value in defaults.items() if key not in reading}
    reading |= {
        "n_samples": n_samples,
        "n_features": n_features,
        "metadata_columns": list(fields)[:MOST_LISTED],
        "annotations": list(draft.columns.fields)[:MOST_LISTED],
        "n_missing": _count_gaps(values, ids, names) - n_censored,
        "n_censored": n_censored,
    }
    return Table(values, ids, names, metadata, draft.limits, draft.columns.fields, reading)


def _blank(values: Floats, request: Request, reading: dict[str, Any]) -> Floats:
    """Turn the numbers that stand for "not measured" into NaN."""
    zeros = reading["zeros"] = request.options.zeros or reading.get("zeros", "value")
    codes = [0.0] if zeros == "missing" else []
    for text in request.options.missing_values or ():
        if text.removeprefix("-").replace(".", "", 1).isdecimal():
            codes.append(float(text))
    for code in codes:
        values = values if values.flags.writeable else values.copy()
        values[values == code] = np.nan
    return values


def _count_gaps(values: Floats, ids: list[str], names: list[str]) -> int:
    gaps = 0
    for block in blocks(*values.shape):
        part = values[block]
        if count := part.size - np.count_nonzero(np.isfinite(part)):
            for row, column in np.argwhere(np.isinf(part))[:1]:
                place = f"Feature {names[column]!r} of sample {ids[block][row]!r}"
                raise not_a_number(part[row, column], place)
            gaps += int(count)
    return gaps


def _unique(draft: Draft, labels: list[str] | None, count: int, what: str) -> list[str]:
    if labels is None:
        draft.reading[what] = "generated"
        return list(map(str, range(count)))
    words = what.replace("_", " ")
    if len(labels) != count:
        raise InvalidInput(
            f"There are {len(labels):,} {words} ({what}) where {count:,} are needed."
        )
    distinct = set(labels)
    if "" in distinct:
        draft.warn(f"blank_{what}", f"{labels.count('')} blank {words} became 'unnamed'.")
        labels = [one or "unnamed" for one in labels]
    elif len(distinct) == count:
        return labels
    if repeated := [one for one, times in Counter(labels).items() if times > 1]:
        draft.warn(
            f"duplicate_{what}",
            f"Repeated {words} were kept apart with #2, #3, ...: {listed(repeated)}.",
        )
    return numbered(labels)


def numbered(labels: list[str]) -> list[str]:
    """The labels made unique: the second `a` is `a#2`."""
    taken, unique = set(labels), []
    times: dict[str, int] = {}
    for one in labels:
        name, count = one, times.get(one, 0) + 1
        while count > 1 and (name := f"{one}#{count}") in taken:
            count += 1
        times[one] = count
        taken.add(name)
        unique.append(name)
    return unique
