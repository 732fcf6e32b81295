"""Finding the header among titles, comments, units and second axes."""

from string import digits

import numpy as np
from numpy.typing import NDArray

from labkin.errors import InvalidInput
from labkin.tables import rules
from labkin.tables.cells import EMPTY, MALFORMED, NUMBER, WORD
from labkin.tables.draft import Request
from labkin.tables.head import Head, Outline, is_value, names_labels
from labkin.tables.table import Mask

_LONG_AXIS = 8  # numbers in order, too many to be in order by chance
_ONE_LINE = " If curl sent it, use --data-binary @FILE: -d drops the line ends."


def find_outline(head: Head, request: Request) -> Outline:
    options, numeric = request.options, _numeric_columns(head)
    header: int | None
    if options.header_row is None:
        _check_line_ends(head)
        if not options.data_row and (outline := _stepped(head)):
            return outline
    if options.header_row:
        top = header = head.row_at(options.header_row, "header_row")
    else:
        top = _top_row(head, numeric)
        header = None if options.header_row == 0 else _header(head, numeric, top)
        if header is None:
            top = _first_of_run(head, numeric, top)
        if header is None and options.header_row is None:
            if _lists_features(head, top, request):
                header = top
            elif _is_names(head, top - 1):
                top = header = top - 1
    if options.data_row:
        first = head.row_at(options.data_row, "data_row")
        if header is not None and first <= header:
            raise InvalidInput("`data_row` must lie below the header; set `header_row` too.")
    else:
        first = top if header is None else header + 1
        while header is not None and _annotates(head, numeric, first):
            first += 1
    if first >= len(head.widths):
        raise InvalidInput(
            "The file has a header but no rows of numbers below it. If its cells are not "
            f"separated by {head.text.delimiter!r}, set `delimiter`."
            + (_ONE_LINE if len(head.widths) == 1 else "")
        )
    if header is None:
        width = np.flatnonzero(head.kinds[first:, : head.widths[first]].any(axis=0))[-1] + 1
        return Outline(head, None, [], first, [str(at + 1) for at in range(width)])
    names = _names(head, header, first)
    annotations = [row for row in range(top, first) if row != header and head.widths[row] > 1]
    if first - 1 > header and _names_index(head, first - 1):
        annotations = [row for row in annotations if row != first - 1]
        names[0] = head.corners[first - 1]
    return Outline(head, header, annotations, first, names)


def _check_line_ends(head: Head) -> None:
    """Where line ends were dropped, a row's last number runs into the next row's id."""
    if len(head.widths) > 1 or head.kinds[0, 0] != WORD or not is_value(head.kinds[0]).any():
        return
    glued = np.flatnonzero(head.kinds[0] >= MALFORMED)[1:]
    digit = any(map(str.isdigit, "".join(head.block.texts(head.block.firsts[0] + glued))))
    head.text.file.seek(0)
    if digit and not head.text.file.readline().endswith((b"\n", b"\r")):
        raise InvalidInput(
            f"The file is one line of names and numbers.{_ONE_LINE} "
            "If it is one row with no header, set `header_row=0`."
        )


def _stepped(head: Head) -> Outline | None:
    """Indented rows describe the measurements, then one row names only the columns before them."""
    if all(head.corners):
        return None
    indents = (head.kinds != EMPTY).argmax(axis=1)
    for row in (np.flatnonzero((indents[:-2] > 1) & (indents[1:-1] == 0)) + 1)[:1].tolist():
        top, indent = row - 1, int(indents[row - 1])
        if head.kinds[row, indent:].any() or (head.kinds[row, :indent] != WORD).any():
            break
        while top and indents[top - 1] == indent:
            top -= 1
        names = head.row(row)[:indent] + head.row(top)[indent:]
        # The step's own column holds the rows' names, and nothing below them.
        if len(names) > indent + 1 and not head.kinds[row:, indent].any():
            names[indent] = ""
            measured = [at for at in range(indent + 1, len(names)) if names[at]]
            return Outline(head, top, list(range(top + 1, row)), row + 1, names, measured)
    return None


def _names_index(head: Head, row: int) -> bool:
    """Under a header of several rows, pandas gives the index's name a row of its own."""
    return not head.kinds[row, 1:].any() and names_labels(head.corners[row])


def _numeric_columns(head: Head) -> Mask:
    """Judged by the rows with the most numbers; the first column may hold numeric ids."""
    values = is_value(head.kinds)
    counts = values.sum(axis=1)
    rows = counts * 2 >= np.sort(counts)[-2:][0]
    rows &= counts > 0
    numbers, words = values[rows].sum(axis=0), (head.kinds[rows] == WORD).sum(axis=0)
    numeric = (numbers >= np.maximum(1, words)) & (4 * numbers >= numbers[1:].max(initial=0))
    if not numeric.any():
        numeric = head.kinds.any(axis=0)
    numeric[0] &= not numeric[1:].any()
    return np.asarray(numeric)


def _top_row(head: Head, numeric: Mask) -> int:
    """The first row that spans the table; titles and notes fill only a cell or two."""
    filled = head.kinds != EMPTY
    spans = filled[:, numeric].mean(axis=1) > 0.5
    spans &= filled.sum(axis=1) * 2 >= np.median(filled[spans].sum(axis=1)) if spans.any() else True
    rows = np.flatnonzero(spans).tolist() or [0]
    comments = [head.corners[row].startswith("#") for row in rows]
    at = comments.index(False) if False in comments else 0
    top = rows[at]
    # A row that starts with # may be the header (#OTU ID), a comment, or data (#1).
    if named := [row for row in rows[:at] if names_labels(head.corners[row])]:
        return named[-1]
    if not at or _is_words(head, numeric, top):
        return top
    above = rows[at - 1]
    if not _is_words(head, numeric, above):
        return rows[0]
    width = head.widths[above] - (head.corners[above] == "#")
    return above if width == head.widths[top] and "=" not in head.corners[above] else top


def _first_of_run(head: Head, numeric: Mask, row: int) -> int:
    """Rows of data may start sparse, or short: they must not pass for titles."""
    while row and (above := head.kinds[row - 1])[0] == head.kinds[row, 0]:
        if not is_value(above[numeric] if WORD in above else above).any():
            break
        row -= 1
    return row


def _lists_features(head: Head, row: int, request: Request) -> bool:
    """Whether a row of numbers is the dataset's feature names, such as its wavelengths."""
    if not request.known_features or row + 1 == len(head.widths):
        return False
    known, cells = set(request.known_features), head.row(row)[1:]
    return known.issuperset(cells) and _in_order(head.values[row, 1:], 2)


def _is_names(head: Head, row: int) -> bool:
    """Whether a row above the data is a header that leaves cells out."""
    words = (head.kinds[row] == WORD).sum()
    enough = words >= max(2, head.widths[row + 1] // 2)
    comment = head.corners[row].startswith("#")
    return bool(row >= 0 and enough and not comment and not is_value(head.kinds[row]).any())


def _is_words(head: Head, numeric: Mask, row: int) -> bool:
    kinds = head.kinds[row, numeric]
    return bool((kinds == WORD).sum() > is_value(kinds).sum())


def _header(head: Head, numeric: Mask, top: int) -> int | None:
    """Of the rows of words at the top, the one that best names the columns."""
    named = next((row for row in range(top, len(head.widths)) if head.corners[row]), top)
    if not head.corners[top] and _is_words(head, numeric, named) and _heads_features(head, named):
        return named  # the rows above it, numeric or not, describe the samples
    rows = [top]
    while rows[-1] + 1 < len(head.widths) and _is_words(head, numeric, rows[-1] + 1):
        rows.append(rows[-1] + 1)
    if not _is_words(head, numeric, top):
        return top if _is_numeric_header(head, numeric, top) else None
    if len(rows) == 1 or not is_value(head.kinds[top + 1 :]).any():
        return top
    below = rows[-1] + 1
    if below + 1 < len(head.widths) and names_labels(head.corners[below]):
        rows += [below] if _in_order(head.values[below, numeric], 3) else []
    full = int(np.flatnonzero(numeric)[-1])
    texts = (head.kinds[below : below + 1, 1:] == WORD).any(axis=0)

    def merit(row: int) -> tuple[bool, bool, int]:
        cells = head.row(row)
        names = {cells[at] for at in np.flatnonzero(numeric[: len(cells)])} - {""}
        short = len(cells) == full  # as R writes it
        named = len(names) + short + names_labels(cells[0])
        heads_texts = short or head.kinds[row, 1:][texts].all()
        return not is_units(list(names)), heads_texts and 2 * len(names) > numeric.sum(), named

    return max(rows, key=merit)


def _heads_features(head: Head, row: int) -> bool:
    """Whether a row names the column of features and, beside it, a column that describes them."""
    names = list(map(rules.plain, head.row(row)[:2]))
    return all(any(map(one.fullmatch, names)) for one in (rules.FEATURE_ID, rules.FEATURE_NUMBER))


def is_units(cells: list[str]) -> bool:
    filled = [cell for cell in cells[:200] if cell and cell.lower() not in rules.MISSING]
    return sum(bool(rules.UNIT.fullmatch(cell)) for cell in filled) * 2 > len(filled)


def _in_order(values: NDArray[np.float64], least: int) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    rising, falling = (steps > 0).sum(), (steps < 0).sum()
    return bool(len(steps) + 1 >= least and max(rising, falling) >= 0.98 * len(steps))


def _is_numeric_header(head: Head, numeric: Mask, row: int) -> bool:
    """Whether a row of numbers holds wavelengths or ids rather than measurements."""
    kinds, below = head.kinds[row], head.kinds[row + 1 :]
    if not len(below):
        return bool(kinds[numeric].max() == WORD)
    if kinds[0] == EMPTY:
        steps = np.diff(head.values[row + 1 :, 0])
        indexed = (steps > 0).all() or _numbers_columns(head, row)
        if (below[:, 0] == WORD).all() or ((below[:, 0] == NUMBER).all() and indexed):
            return True
    own, following = head.values[row, numeric], head.values[row + 1, numeric]
    over_numbers = kinds[0] == WORD and is_value(below[:, 0]).all() and _in_order(own, 3)
    leading = [
        head.column(at, np.array([row, row + 1])) for at in np.flatnonzero(kinds == WORD)[:3]
    ]
    if any(cell != under and (over_numbers or _is_title(cell)) for cell, under in leading):
        return True
    if _numbers_columns(head, row):
        return not (len(following) > 1 and (np.diff(following) == 1).all())
    if not _in_order(own, _LONG_AXIS):
        return False
    # Where the samples rise too, an axis is told by its even steps.
    steps, next_steps = (np.diff(one[~np.isnan(one)]) for one in (own, following))
    even = np.allclose(steps, steps[0], rtol=0.01)
    return not _in_order(following, 2) or (even and not np.allclose(next_steps, next_steps[:1]))


def _numbers_columns(head: Head, row: int) -> bool:
    """Whether a row counts the columns, as pandas does from 0, perhaps with a name at an end."""
    kinds = head.kinds[row]
    numbers = head.block.texts(head.block.firsts[row] + np.flatnonzero(kinds == NUMBER))
    start = int(kinds[0] == WORD and len(numbers) > 3 and numbers[0] == "1")
    if len(numbers) < 2 or numbers != list(map(str, range(start, start + len(numbers)))):
        return False
    below = head.values[row + 1 :, kinds == NUMBER]
    fractions = (len(below) >= 8 or len(numbers) > 2) and (below % 1 > 0).mean() > 0.9
    return bool(
        fractions or len(numbers) > 3 or (head.kinds[row + 1, kinds == WORD] == NUMBER).any()
    )


def _is_title(cell: str) -> bool:
    return names_labels(cell) or bool(rules.FEATURE_FIELD.fullmatch(rules.plain(cell)))


def _annotates(head: Head, numeric: Mask, row: int) -> bool:
    """Whether a row below the header holds units, labels or a second axis."""
    if row + 1 >= len(head.widths) or not is_value(head.kinds[row + 1 :]).any():
        return False
    corner = rules.plain(head.corners[row])
    if rules.UNIT_FIELD.fullmatch(corner) or head.corners[row].startswith("#q2:"):
        return True
    at = int((head.kinds[row] != EMPTY).argmax())  # the name may stand just before the numbers
    name = rules.plain(head.column(at, np.array([row]))[0])
    if rules.FEATURE_ROW.fullmatch(name) or (at and rules.CYCLE_FIELD.fullmatch(name)):
        return True
    if all(
        rules.CYCLE_FIELD.fullmatch(rules.plain(one)) for one in head.corners[row - 1 : row + 1]
    ):
        return bool(is_value(head.kinds[row - 1, numeric]).all())
    if not head.kinds[row, numeric].any() and names_labels(corner):
        return True
    if not is_value(head.kinds[row, numeric]).any():
        cells = head.row(row)
        if not corner or is_units([cells[at] for at in np.flatnonzero(numeric[: len(cells)])]):
            return True
        in_series = corner.strip(digits) == rules.plain(head.corners[row + 1]).strip(digits)
        return _is_words(head, numeric, row) and numeric.sum() > 1 and not in_series
    if _is_words(head, numeric, row):
        return not corner
    return bool(rules.AXIS.fullmatch(corner)) and _in_order(head.values[row, numeric], 3)


def _names(head: Head, header: int, first: int) -> list[str]:
    names = head.row(header)
    widths, kinds = head.widths[first:], head.kinds[first:]
    if names[0].startswith("#") and len(names) > widths[0]:  # a comment, spaced out by eye
        names = [name for name in names if name not in ("", "#")] or names
    names[0] = names[0].removeprefix("#").strip() or names[0]
    one_short = np.median(widths) == widths[0] == len(names) + 1 and kinds[:, len(names)].any()
    if one_short and not names_labels(names[0]):
        labels = head.column(0, np.arange(first, len(head.widths)))
        if len(set(labels)) == len(labels) and (kinds[0, 0] == WORD or labels[0].isdigit()):
            return ["", *names]  # R's write.table has no cell above the row names
    while len(names) > 1 and not names[-1] and not kinds[:, len(names) - 1].any():
        names.pop()
    return names
