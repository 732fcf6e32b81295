"""Which samples share a metadata value.

As in a filter, a number equals any text that spells it: one file gives 7, and the next "7".
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from labkin.tables.metadata import Column
from labkin.tables.table import Mask, Scalar


class Sameness:
    """Looks values up, where a filter would test each of a field's values for every query."""

    def __init__(self, column: Column) -> None:
        self._codes = column.codes
        self._code_of = {value: code for code, value in enumerate(column.values)}
        self._spellings: dict[Scalar, list[int]] = defaultdict(list)
        for code, value in enumerate(column.values):
            if (number := _spelt(value)) is not None:
                self._spellings[number].append(code)

    def unlike(self, values: Iterable[Scalar]) -> Mask:
        """The samples that have none of `values`. Null is unknown, and so is shared with none."""
        same: list[int] = []
        for value in values:
            same += [self._code_of[one] for one in (value, _spelt(value)) if one in self._code_of]
            same += self._spellings.get(value, [])
        return np.isin(self._codes, same, invert=True)


def spelt_once(column: Column) -> Column:
    """`column`, where text has joined the number that it spells."""
    kinds = set(map(type, column.values))
    if str not in kinds or len(kinds) == 1:
        return column
    own: dict[Scalar, Scalar] = {value: value for value in column.values}
    joined: dict[Scalar, int] = {}
    codes = [joined.setdefault(own.get(_spelt(one), one), len(joined)) for one in column.values]
    return Column(list(joined), np.array([*codes, -1])[column.codes])


def _spelt(value: Scalar) -> float | None:
    try:
        return float(value) if isinstance(value, str) else None
    except ValueError:
        return None
