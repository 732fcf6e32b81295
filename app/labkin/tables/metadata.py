"""Samples' metadata by field, and the filters that choose samples by it."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from labkin.cached import cached
from labkin.errors import InvalidInput
from labkin.tables.table import Indices, Mask, Record, Scalar

Filter = Mapping[str, Any]

_REMEMBERED_FILTERS = 16
_ORDERINGS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
OPERATORS = ("eq", "ne", "in", "not_in", *_ORDERINGS, "contains")


def unknown(kind: str, name: str, known: Iterable[str]) -> InvalidInput:
    """The error for a name that does not exist, with the names that may have been meant."""
    names = list(islice(known, 20_000))  # comparing spellings is slow
    if close := get_close_matches(name[:200], names):
        return InvalidInput(f"There is no {kind} {name!r}. Did you mean {_listed(close)}?")
    if not names:
        return InvalidInput(f"There is no {kind} {name!r}, nor any other.")
    more = ", ..." if len(names) > 5 else "."
    return InvalidInput(f"There is no {kind} {name!r}. There are {_listed(names[:5])}{more}")


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names))


class Column(NamedTuple):
    """One field: its distinct `values`, and each sample's position in them (-1 for null)."""

    values: list[Scalar]
    codes: Indices

    def where(self, test: Callable[[Scalar], bool]) -> Mask:
        """The samples whose value passes; `test` runs once for each distinct value."""
        return np.array([*map(test, self.values), test(None)])[self.codes]

    def spelt_once(self) -> "Column":
        """The column, where text has joined the number that it spells."""
        kinds = set(map(type, self.values))
        if str not in kinds or len(kinds) == 1:
            return self
        own: dict[Scalar, Scalar] = {value: value for value in self.values}
        seen: dict[Scalar, int] = {}
        codes = [seen.setdefault(own.get(number_spelt(one), one), len(seen)) for one in self.values]
        return Column(list(seen), np.array([*codes, -1])[self.codes])


class Metadata:
    """A view of one record a sample that answers by field."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.records = records
        self._columns: dict[str, Column] = {}
        self._groups: dict[str, Column] = {}
        self._masks: dict[str, Mask] = {}

    @cached
    def fields(self) -> list[str]:
        return list({field: None for record in self.records for field in record})

    def column(self, field: str) -> Column:
        """The groups that `field` makes. One file gives 7 and the next "7", and they are one."""
        if field not in self._groups:
            self._groups[field] = self._as_written(field).spelt_once()
        return self._groups[field]

    def _as_written(self, field: str) -> Column:
        if field not in self._columns:
            if field not in self.fields:
                raise unknown("metadata field", field, self.fields)
            seen: dict[Scalar, int] = {None: -1}
            codes = [seen.setdefault(record.get(field), len(seen) - 1) for record in self.records]
            self._columns[field] = Column(list(seen)[1:], np.array(codes, np.intp))
        return self._columns[field]

    def matches(self, filter: Filter) -> Mask:
        """The samples that meet every condition, read-only."""
        key = repr(filter)
        mask = self._masks.get(key)
        if mask is None:
            mask = self._evaluate(filter)
            mask.flags.writeable = False
            if len(self._masks) >= _REMEMBERED_FILTERS:
                self._masks.clear()
            self._masks[key] = mask
        return mask

    def _evaluate(self, filter: Filter) -> Mask:
        if not isinstance(filter, Mapping):
            raise InvalidInput('A filter is a JSON object, such as {"group": "control"}.')
        mask = np.ones(len(self.records), bool)
        for field, condition in filter.items():
            column = self._as_written(field)
            conditions = condition if isinstance(condition, Mapping) else {"eq": condition}
            if not conditions:
                raise InvalidInput(f"The filter on {field!r} has no condition.")
            for name, operand in conditions.items():
                mask &= column.where(_test(field, name, operand))
                if name in _ORDERINGS:
                    _require_comparable(field, column.values, operand)
        return mask


def _test(field: str, name: str, operand: Any) -> Callable[[Scalar], bool]:
    if name not in OPERATORS:
        raise unknown("filter operator", name, OPERATORS)
    many = name in ("in", "not_in")
    if many != isinstance(operand, list | tuple):
        wanted = "a list" if many else 'one value (for several, use {"in": [...]})'
        raise InvalidInput(f"The filter's {name!r} on {field!r} takes {wanted}.")
    operands = operand if many else [operand]
    if not all(isinstance(one, Scalar) for one in operands):
        raise InvalidInput(f"The filter on {field!r} takes text, numbers, true, false or null.")
    if name in ("eq", "ne", "in", "not_in"):
        member = _member(operands)
        if name in ("ne", "not_in"):
            return lambda value: not member(value)
        return member if name == "eq" else lambda value: value is not None and member(value)
    if operand is None:
        raise InvalidInput(f"The filter's {name!r} on {field!r} cannot take null.")
    if name == "contains":
        return lambda value: value is not None and str(operand) in str(value)
    return lambda value: _ORDERINGS[name](*_alike(value, operand))


def _alike(value: Scalar, operand: Scalar) -> tuple[Any, Any]:
    """Two texts compare as text, and any other pair as numbers."""
    if isinstance(value, str) and isinstance(operand, str):
        return value, operand
    return _number(value), _number(operand)


def _require_comparable(field: str, values: list[Scalar], operand: Scalar) -> None:
    pairs = (_alike(value, operand) for value in values)
    if values and not any(left <= right or left >= right for left, right in pairs):
        raise InvalidInput(
            f"The filter compares {field!r} with {operand!r:.60}, but its values are of another "
            f"kind, such as {values[0]!r:.60}."
        )


def _member(operands: Sequence[Scalar]) -> Callable[[Scalar], bool]:
    """Text equals the same text, and a number equals any spelling of it: files carry no types."""
    exact = set(operands)
    numbers = {one for one in operands if isinstance(one, int | float)}
    spelt = set(map(number_spelt, operands)) - {None}
    return lambda value: (
        value in exact or (_number(value) in numbers if isinstance(value, str) else value in spelt)
    )


def number_spelt(value: Scalar) -> float | None:
    """The number that a text spells, if any."""
    number = _number(value) if isinstance(value, str) else math.nan
    return None if math.isnan(number) else number


def _number(value: Scalar) -> float:
    """NaN, which fails every comparison, for what is not a number."""
    try:
        return math.nan if value is None else float(value)
    except (ValueError, OverflowError):
        return math.nan
