"""From a LIMS's results, retests included, to one cell for each sample and feature."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from unicodedata import normalize

from labkin.tables import cells
from labkin.tables.table import Record

Cell = float | str | None  # as an export spells it: a number, a limit such as "<0.5", or missing


class Result(NamedTuple):
    """`value` is None while it is pending or withdrawn. A retest has a higher `rank`."""

    sample: str
    feature: str
    value: Any
    unit: str | None = None
    rank: tuple[Any, ...] = ()
    metadata: Record | None = None
    fault: str | None = None  # why it cannot be used, where the connector knows


class Unused(NamedTuple):
    sample: str
    feature: str
    cause: str


@dataclass
class Sample:
    cells: dict[str, Cell] = field(default_factory=dict)
    metadata: Record = field(default_factory=dict)


class Settled(NamedTuple):
    samples: dict[str, Sample]
    units: dict[str, str]
    unused: list[Unused]


def settle(results: Iterable[Result], known_units: Mapping[str, str]) -> Settled:
    """The last valid result counts. If it cannot be used, the cell is missing and it is named."""
    samples: dict[str, Sample] = defaultdict(Sample)
    last: dict[tuple[str, str], Result] = {}
    unused = []
    for result in results:
        place = result.sample, result.feature
        if all(place):
            samples[result.sample].cells[result.feature] = None
            if result.value is not None:
                last[place] = _later(last[place], result) if place in last else result
        elif result.value is not None:
            unused.append(Unused(*place, f"{result.value!r:.60} lacks a sample or a feature"))
    units = _usual_units(last.values()) | dict(known_units)
    for result in sorted(last.values(), key=lambda one: one.rank):
        sample = samples[result.sample]
        sample.metadata |= {k: v for k, v in (result.metadata or {}).items() if v not in (None, "")}
        if cause := _fault(result, units.get(result.feature)):
            unused.append(Unused(result.sample, result.feature, cause))
        else:
            sample.cells[result.feature] = _cell(result.value)
    return Settled(dict(samples), units, unused)


def _later(one: Result, other: Result) -> Result:
    if one.rank != other.rank:
        return one if one.rank > other.rank else other
    if (_cell(one.value), one.unit) == (_cell(other.value), other.unit):
        return one
    both = f"{one.value!r:.60} and {other.value!r:.60}"
    return one._replace(fault=f"it has the results {both}, and neither is known to be the later")


def _usual_units(results: Iterable[Result]) -> dict[str, str]:
    counts = Counter((result.feature, result.unit) for result in results if result.unit)
    return dict(pair for pair, _ in reversed(counts.most_common()))


def _fault(result: Result, unit: str | None) -> str | None:
    if result.fault:
        return result.fault
    if _cell(result.value) is None:
        return f"{result.value!r:.60} is not a number"
    if result.unit and unit and normalize("NFKC", result.unit) != normalize("NFKC", unit):
        return f"it is in {result.unit!r}, but the feature is in {unit!r}"
    return None


def _cell(value: Any) -> Cell:
    kind, number = cells.parse_cell(value)
    if kind == cells.BELOW:
        return "<LOD" if math.isnan(number) else f"<{number!r}"
    if kind == cells.ABOVE:
        return ">ULOQ" if math.isnan(number) else f">{number!r}"
    return number if kind == cells.NUMBER else None
