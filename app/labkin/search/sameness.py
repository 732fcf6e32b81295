"""Which samples share a metadata value.

As in a filter, a number equals any text that spells it: one file gives 7, and the next "7".
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from labkin.tables.metadata import Column, number_spelt
from labkin.tables.table import Mask, Scalar


class Sameness:
    """Looks values up, where a filter would test each of a field's values for every query."""

    def __init__(self, column: Column) -> None:
        self._codes = column.codes
        self._code_of = {value: code for code, value in enumerate(column.values)}
        self._spellings: dict[Scalar, list[int]] = defaultdict(list)
        for code, value in enumerate(column.values):
            if (number := number_spelt(value)) is not None:
                self._spellings[number].append(code)

    def unlike(self, values: Iterable[Scalar]) -> Mask:
        """The samples that have none of `values`. Null is unknown, and so is shared with none."""
        same: list[int] = []
        for value in values:
            same += [
                self._code_of[one] for one in (value, number_spelt(value)) if one in self._code_of
            ]
            same += self._spellings.get(value, [])
        return np.isin(self._codes, same, invert=True)
