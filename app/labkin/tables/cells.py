"""What one cell means: a number, a missing or censored value, or a word."""

import math
import re
import struct
import unicodedata
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labkin.errors import InvalidInput
from labkin.tables import rules
from labkin.tables.table import NO_LIMITS, Floats, Limits

# The kinds of cell. MALFORMED was meant as a number, so its column stays numeric and it is refused.
EMPTY, MISSING, NUMBER, BELOW, ABOVE, MALFORMED, WORD = range(7)
Kinds = NDArray[np.uint8]

_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, '\u2019])\d{3}(\1\d{3})*(\.\d*)?")
_NEAR_NUMBER = re.compile(
    r"[-+]?(inf|infinity|∞)|[(~$€£]? ?[-+]?(\d+([.,]\d{3})*[.,]?\d*)(e[-+]?\d+)? ?[-)*€]?"
)
_FLAGGED = re.compile(r"(.*\d) (\S{1,2})|(.*\.\d+)([a-z]\S?)")  # 5U alone may be an id
_CENSORED = re.compile(r"([<>≤≥])=? ?(.*)")
_BOOLEANS = frozenset({bool, np.bool_})
_LONGEST_NUMBER = 100
_SWAP_MARKS = str.maketrans(",.", ".,")


class Notation(NamedTuple):
    """How a file writes numbers. With no `decimal`, a point is one and a comma is refused."""

    decimal: str | None = None
    missing: Collection[str] = ()


PLAIN_NOTATION = Notation()


def parse_text(text: str, notation: Notation = PLAIN_NOTATION) -> tuple[int, float]:
    """The cell's kind, and its number or limit (NaN if it has neither)."""
    text = text.strip()
    if not text:
        return EMPTY, math.nan
    if text in notation.missing:
        return MISSING, math.nan
    if not text.isascii():
        if any(unicodedata.category(character) == "No" for character in text):
            return WORD, math.nan  # normalising would turn 10³ into 103
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    text = text.lower()
    if text in rules.MISSING:
        return MISSING, math.nan
    if text in rules.BELOW or text in rules.ABOVE:
        return (BELOW if text in rules.BELOW else ABOVE), math.nan
    if not text or (text[0].isalpha() and text[0] != "i") or len(text) > _LONGEST_NUMBER:
        return WORD, math.nan
    kind = NUMBER
    if censored := _CENSORED.fullmatch(text):
        kind, text = BELOW if censored[1] in "<≤" else ABOVE, censored[2]
        if rules.LIMIT_NAME.fullmatch(text):
            return kind, math.nan
    if not text[-1].isdigit() and (flagged := _FLAGGED.fullmatch(text)):
        number, flag = filter(None, flagged.groups())
        if rules.NOT_DETECTED.fullmatch(flag):
            kind, text = BELOW, number
        elif rules.ESTIMATED.fullmatch(flag):
            text = number
    if math.isfinite(value := _number(text.removesuffix("%").rstrip(), notation.decimal)):
        return kind, value
    return (MALFORMED if _NEAR_NUMBER.fullmatch(text) else WORD), math.nan


def _number(text: str, decimal: str | None) -> float:
    if decimal == ",":
        text = text.translate(_SWAP_MARKS)
    if (grouped := _GROUPED.fullmatch(text)) and (decimal or grouped[1] != ","):
        text = text.replace(grouped[1], "")
    return float(text) if _PLAIN.fullmatch(text) else math.nan


def parse_cell(cell: Any, notation: Notation = PLAIN_NOTATION) -> tuple[int, float]:
    """As `parse_text`, for any object."""
    if isinstance(cell, str):
        return parse_text(cell, notation)
    if cell is None:
        return EMPTY, math.nan
    if isinstance(cell, bool) or not isinstance(cell, float | int | Real | Decimal):
        return WORD, math.nan
    with suppress(OverflowError):
        if not math.isinf(value := float(cell)):
            return (MISSING if math.isnan(value) else NUMBER), value
    return MALFORMED, math.nan


def not_a_number(cell: Any, place: str, fix: str = "") -> InvalidInput:
    shown = repr(cell.item() if isinstance(cell, np.generic) else cell)[:60]
    if re.search(r"(?i)^\W*(inf|∞)|\de\+?\d{3}", shown):
        return InvalidInput(f"{place} is {shown}: infinity is not a measurement. Leave it empty.")
    return InvalidInput(
        f"{place} is {shown}, which is not a number, a missing value (NA) or a limit (<0.5).{fix}"
    )


def split_limits(values: Floats, kinds: Kinds) -> Limits:
    """Move the limits out of the matrix `values`, which is left with NaN in their place."""
    if kinds.max(initial=0) < BELOW:
        return NO_LIMITS
    rows, columns = np.nonzero((kinds == BELOW) | (kinds == ABOVE))
    limits = values[rows, columns].astype(np.float64)
    values[rows, columns] = np.nan
    return Limits(rows, columns, kinds[rows, columns] == ABOVE, limits)


def join_limits(parts: Sequence[Limits]) -> Limits:
    return Limits._make(map(np.concatenate, zip(NO_LIMITS, *parts, strict=True)))


def parse_cells(
    cells: Sequence[Any], place: Callable[[int], str], notation: Notation = PLAIN_NOTATION
) -> tuple[NDArray[np.float64], Limits]:
    """One row's values and limits; `place` words a cell's position for an error."""
    if (values := _plain_numbers(cells)) is not None:
        return values, NO_LIMITS
    values = np.array([cell if type(cell) is float else math.inf for cell in cells], np.float64)
    kinds = np.full(len(cells), NUMBER, np.uint8)
    for at in np.flatnonzero(np.isinf(values)).tolist():
        kind, values[at] = parse_cell(cells[at], notation)
        if kind >= MALFORMED:
            raise not_a_number(cells[at], place(at))
        kinds[at] = kind
    return values, split_limits(values[None], kinds[None])


def parse_matrix(
    rows: Sequence[Sequence[Any]], place: Callable[[int, int], str], notation: Notation
) -> tuple[NDArray[np.float64], Limits]:
    """As `parse_cells`, for rows of one length."""
    values, parts = np.empty((len(rows), len(rows[0]))), []
    for at, row in enumerate(rows):
        values[at], limits = parse_cells(row, partial(place, at), notation)
        if len(limits.rows):
            parts.append(limits._replace(rows=limits.rows + at))
    return values, join_limits(parts)


def _plain_numbers(cells: Sequence[Any]) -> NDArray[np.float64] | None:
    """`struct` converts a list several times faster than NumPy does, and refuses text and None."""
    values = np.empty(len(cells))
    try:
        struct.Struct(f"{len(cells)}d").pack_into(values.data, 0, *cells)
    except (struct.error, OverflowError):
        return None
    if np.count_nonzero(np.isinf(values)):
        return None
    suspects = ((values == 0) | (values == 1)).nonzero()[0]  # it takes booleans for numbers
    few = 4 * len(suspects) < len(cells)
    types = map(type, map(cells.__getitem__, suspects.tolist()) if few else cells)
    return values if _BOOLEANS.isdisjoint(types) else None


def parse_row(
    cells: Sequence[Any], names: Sequence[str] | None = None
) -> tuple[NDArray[np.float64], Limits]:
    """One query's values (NaN where missing or censored), and its limits, all in row 0."""

    def place(at: int) -> str:
        named = names is not None and at < len(names)
        return f"The value of {names[at]!r}" if names and named else f"Value {at + 1}"

    return parse_cells(cells, place)
