"""What each column of a table is for."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import translate
from functools import cache
from string import digits
from typing import Any

import numpy as np

from labkin.errors import InvalidInput
from labkin.tables import rules
from labkin.tables.cells import NUMBER, WORD, parse_text
from labkin.tables.draft import Request
from labkin.tables.head import Outline
from labkin.tables.header import is_units
from labkin.tables.metadata import unknown
from labkin.tables.options import SamplesIn
from labkin.tables.orientation import STRONG, WEAK, Evidence, find_orientation
from labkin.tables.table import Indices, Mask
from labkin.tables.texts import listed

_EDGE = 150  # in a wider table, only so many names at each end are looked up in the rules
_SPAN = re.compile(r"([1-9]\d{0,8})-(\d{1,9})")


@dataclass
class Roles:
    """`values` are the columns of measurements; `texts`, the others, are read as they stand."""

    values: Indices
    texts: list[int]
    label: int | None = None
    samples_in: SamplesIn = "rows"
    dialect: rules.Dialect | None = None
    long: dict[str, int] = field(default_factory=dict)  # a long table's columns, by option
    other_values: Sequence[int] = ()  # its columns that could as well be the results
    reading: dict[str, Any] = field(default_factory=dict)


def edges(count: int) -> list[int]:
    return [*range(min(count, _EDGE)), *range(max(_EDGE, count - _EDGE), count)]


class Columns:
    """A table's columns, found by the caller's words or by the rules."""

    def __init__(self, outline: Outline) -> None:
        self.outline, self.names = outline, outline.names
        looked_up = edges(len(self.names)) if outline.header is not None else []
        self.plain = {at: rules.plain(self.names[at]) for at in looked_up}

    def named(self, *patterns: re.Pattern[str]) -> list[int]:
        """The columns that the patterns match, in the patterns' order."""
        return [at for one in patterns for at, name in self.plain.items() if one.fullmatch(name)]

    def written(self, pattern: str) -> list[int]:
        matches = re.compile(pattern, re.IGNORECASE).fullmatch
        return [at for at, name in enumerate(self.names) if matches(name)]

    def one(self, name: str) -> int:
        return choose(self.names, [name], globs=False)[0]

    def variety(self, column: int) -> float:
        """The share of the rows that bring a new value."""
        return len(set(self.outline.cells(column)) - {""}) / len(self.outline.rows)


def choose(names: list[str], wanted: Sequence[str], globs: bool = True) -> list[int]:
    """The positions that an option gives by name, by pattern, by number from 1 or as `3-9`."""
    positions = {name: at for at, name in reversed(list(enumerate(names)))} if wanted else {}
    chosen = []
    for one in wanted:
        if one in positions:
            found = [positions[one]]
        elif one.isdecimal() and 0 < int(one) <= len(names):
            found = [int(one) - 1]
        elif globs and (span := _SPAN.fullmatch(one)) and int(span[2]) <= len(names):
            found = list(range(int(span[1]) - 1, int(span[2])))
        else:
            pattern = translate(one.replace("[", "[[]")) if globs else re.escape(one)
            matches = re.compile(pattern, re.IGNORECASE).fullmatch
            found = [at for at, name in enumerate(names) if matches(name)]
        if not found:
            raise unknown("column", one, names)
        chosen += found
    return chosen


def wide_roles(columns: Columns, request: Request) -> Roles:
    outline, options = columns.outline, request.options
    dialect = find_dialect(columns, rules.DIALECTS)
    label = _label(columns, request, dialect, options.samples_in)
    if options.samples_in:
        samples_in, reason = options.samples_in, "samples_in or the format"
    elif dialect:
        samples_in, reason = dialect.samples_in, f"the columns of {dialect.name}"
    else:
        samples_in, reason = find_orientation(_evidence(columns, label), request.known_features)
        label = _label(columns, request, dialect, samples_in)
    measured = _measured(columns, request, dialect, samples_in)
    if label is not None:
        measured[label] = False
    all_seen = outline.head.n_rows == len(outline.head.widths) and not request.known_features
    if not measured.any() or (all_seen and outline.is_empty[measured].all()):
        raise InvalidInput(
            f"No column holds measurements; the columns are {listed(columns.names)}. "
            "Set `feature_columns`, or `delimiter`, `decimal` or `header_row` if they are misread."
        )
    texts = [
        at
        for at in np.flatnonzero(~measured).tolist()
        if columns.names[at] or at == label or not outline.is_empty[at]
    ]
    reading = {"orientation_from": reason}
    return Roles(np.flatnonzero(measured), texts, label, samples_in, dialect, reading=reading)


def find_dialect(columns: Columns, dialects: Sequence[rules.Dialect]) -> rules.Dialect | None:
    names = "\n".join(columns.names[at][:200].lower() for at in columns.plain)
    for dialect in dialects:
        if all(_whole_line(mark).search(names) for mark in dialect.marks):
            return dialect
    return None


@cache
def _whole_line(mark: str) -> re.Pattern[str]:
    return re.compile(f"(?m)^(?:{mark})$")


def _label(
    columns: Columns, request: Request, dialect: rules.Dialect | None, samples_in: SamplesIn | None
) -> int | None:
    """The column that names the rows."""
    outline, options = columns.outline, request.options
    if options.id_column is not None:
        return columns.one(options.id_column) if options.id_column else None
    for pattern in dialect.ids if dialect else ():
        if found := columns.written(pattern):
            return found[0]
    of_samples = _sample_ids(columns) if samples_in != "columns" else []
    of_features = columns.named(rules.FEATURE_ID) if samples_in != "rows" else []
    if samples_in == "columns":
        of_features = sorted(of_features + columns.named(rules.SAMPLE_ID[2]))
    first = [0] if outline.is_text[0] or 0 in columns.named(rules.ROW_NUMBER) else []
    described = columns.named(rules.SAMPLE_FIELD, rules.FEATURE_FIELD)
    texts = [
        at
        for at in np.flatnonzero(outline.is_text)[:_EDGE].tolist()
        if at not in described and not rules.DATE.fullmatch(outline.cells(at)[0])
    ]
    leading = [at for at in texts if at == 0]
    taken = set(options.feature_columns or ()) | set(options.metadata_columns or ())

    def varied(candidates: Sequence[int], least: float) -> list[int]:
        return [
            at
            for at in candidates
            if columns.names[at] not in taken
            and (outline.is_text[at] or columns.names[at] not in request.known_features)
            and columns.variety(at) > least
        ]

    in_front = [
        at for at in of_features if outline.is_text[at] or (at == 0 and _can_label(columns))
    ]
    unnamed_first = [at for at in leading if not columns.names[at]]
    candidates = (
        varied([at for at in in_front if at == 0] + unnamed_first + of_samples, 0.5)
        or varied([at for at in of_samples if outline.is_text[at]], 1 / len(outline.rows))
        or varied(leading + in_front, 0.5)
        or varied(texts if outline.header is not None and len(outline.rows) > 4 else (), 0.99)
        or varied([at for at in first if at not in described or samples_in == "columns"], 0.99)
        or varied([0] if samples_in == "columns" and _is_ordered(outline) else [], 0.99)
        or varied([0] if _is_serial(outline) else [], 0.99)
    )
    return candidates[0] if candidates else None


def _sample_ids(columns: Columns) -> list[int]:
    for at, name in columns.plain.items():
        if name.startswith("metadata "):
            short = name.removeprefix("metadata ")
            if any(pattern.fullmatch(short) for pattern in rules.SAMPLE_ID):
                columns.plain[at] = short
    values, rows = columns.outline.head.values, columns.outline.rows
    fractional = [at for at in columns.named(*rules.SAMPLE_ID) if (values[rows, at] % 1 > 0).any()]
    return [at for at in columns.named(*rules.SAMPLE_ID) if at == 0 or at not in fractional]


def _can_label(columns: Columns) -> bool:
    """Fractions under `protein` or `energy` are amounts, unless they run along an axis."""
    numbers = columns.outline.head.values[columns.outline.rows, 0]
    if not (numbers % 1 > 0).any() or rules.MASS.fullmatch(columns.plain[0]):
        return True
    steps = np.diff(numbers)
    return bool(
        rules.AXIS.fullmatch(columns.plain[0]) and ((steps >= 0).all() or (steps <= 0).all())
    )


def _is_ordered(outline: Outline) -> bool:
    steps = np.diff(outline.head.values[outline.rows, 0])
    return len(steps) >= 8 and bool((steps > 0).all() or (steps < 0).all())


def _is_serial(outline: Outline) -> bool:
    """Whether the first column numbers the rows, though its name does not say so."""
    numbers, names = outline.head.values[outline.rows, 0], outline.names
    if len(numbers) < 6 or len(names) < 2:
        return False
    if outline.header is None:
        return bool(len(names) > 2 and outline.is_text[1] and (numbers % 1 == 0).all())
    stem = names[0].rstrip(digits)
    variable = (len(stem) == 1 and stem.islower()) or stem == names[1].rstrip(digits)  # x, or f0
    return not variable and bool((np.diff(numbers) == 1).all())


def _axis_weight(outline: Outline) -> int:
    """Even steps make an axis, unless they could as well be serial numbers or a plain variable."""
    numbers = outline.head.values[outline.rows, 0]
    steps = np.diff(numbers)
    if len(steps) < 50 or len(outline.names) < 2 or not steps[0]:
        return 0
    if not np.allclose(steps, steps[0], rtol=0.3, atol=0):
        return 0
    fractional, offset = (steps % 1 > 0).any(), numbers[0] > 1
    if (offset and fractional) or (outline.header is None and len(outline.names) == 2):
        return STRONG
    return WEAK if outline.header is None and (fractional or offset) else 0


def _evidence(columns: Columns, label: int | None) -> Evidence:
    outline, head = columns.outline, columns.outline.head
    numeric = ~outline.is_text
    numeric[columns.named(rules.SAMPLE_FIELD, rules.FEATURE_FIELD)] = False
    others = [at for at in columns.plain if at != label and not numeric[at]]
    if label is not None:
        numeric[label] = False
    below = np.arange(outline.first, len(head.widths))
    text_rows = [*outline.annotations, *np.setdiff1d(below, outline.rows)[:_EDGE]]
    other_rows = head.column(label or 0, np.array(text_rows, np.intp))
    if any(is_units(head.row(row)[1:]) for row in outline.annotations):
        other_rows.append("unit")
    if label is not None and rules.FEATURE_ID.fullmatch(columns.plain.get(label, "")):
        # A second line of the header may name the labels again.
        other_rows = [one for one in other_rows if not rules.FEATURE_ID.fullmatch(rules.plain(one))]
    row_labels = [] if label is None else outline.cells(label)
    other_rows += filter(rules.GROUP_ROW.fullmatch, row_labels[:1] if len(row_labels) > 3 else ())
    texts = [at for at in np.flatnonzero(outline.is_text)[:_EDGE].tolist() if at != label]
    has_header = outline.header is not None
    return Evidence(
        corner=None if label is None else columns.names[label] if has_header else "",
        row_labels=row_labels,
        column_labels=[columns.names[at] for at in np.flatnonzero(numeric & has_header).tolist()],
        other_columns=[columns.names[at] for at in others],
        grouped=any(len(outline.rows) <= 20 or columns.variety(at) <= 0.5 for at in texts),
        axis_weight=_axis_weight(outline) if numeric[0] else 0,
        other_rows=other_rows,
        shape=(head.n_rows - len(head.widths) + len(outline.rows), int(numeric.sum())),
    )


def _measured(
    columns: Columns, request: Request, dialect: rules.Dialect | None, samples_in: SamplesIn
) -> Mask:
    options, names = request.options, columns.names
    measured = np.zeros(len(names), bool)
    families = map(columns.written, dialect.values if dialect else ())
    if options.feature_columns:
        measured[choose(names, options.feature_columns)] = True
    elif columns.outline.measured:
        measured[list(columns.outline.measured)] = True
    elif family := next(filter(None, families), None):
        measured[family] = True
    else:
        measured = _numeric_measurements(columns, samples_in)
        if dialect and dialect.after:
            measured[: columns.written(dialect.after)[-1] + 1] = False
    if request.known_features and samples_in == "rows" and not options.feature_columns:
        known = set(request.known_features if columns.outline.header is not None else ())
        measured |= np.array([name in known for name in names])
    wanted = options.metadata_columns or []
    if samples_in == "columns":  # the others are rows
        wanted = [one for one in wanted if "*" in one or one in names or one.isdecimal()]
    measured[choose(names, wanted)] = False
    return measured


def _numeric_measurements(columns: Columns, samples_in: SamplesIn) -> Mask:
    outline, names = columns.outline, columns.names
    measured = ~outline.is_text
    for at in np.flatnonzero(outline.is_text & (outline.kinds == NUMBER).any(axis=0))[:_EDGE]:
        # Numbers among one repeated word: a code for "not found" that the rules do not know.
        cells = set(outline.cells(at))
        kinds = [parse_text(cell, outline.head.notation)[0] for cell in cells]
        measured[at] = at > 0 and kinds.count(WORD) == 1 and kinds.count(NUMBER) > 1
    measured[[at for at in np.flatnonzero(outline.is_empty).tolist() if not names[at]]] = False
    aside = [at for at in columns.named(rules.ROW_NUMBER) if at < 2]
    aside += columns.named(rules.NOT_MEASURED, *rules.SAMPLE_ID[:3]) + _spreads(columns)
    if samples_in == "columns":
        aside += columns.named(rules.FEATURE_FIELD, rules.FEATURE_NUMBER, rules.FEATURE_ID)
        aside += _peak_counts(columns)
        if outline.header:  # a group's mean has the group's name, under the word Average
            above = outline.head.row(outline.header - 1)[: len(names)]
            aside += [at for at, cell in enumerate(above) if rules.SUMMARY.fullmatch(cell)]
    else:
        aside += columns.named(rules.SAMPLE_FIELD, rules.SAMPLE_ID[3])
        aside += [at for at in columns.plain if names[at] == "y" and _y_is_response(names)]
        aside += [at for at in columns.plain if names[at].lower().startswith("metadata")]
        aside += [at for at in columns.named(rules.NOTE) if outline.is_empty[at]]
    measured[aside] = False
    if outline.header is not None and samples_in == "rows":
        measured[_beside_axis(columns, measured)] = False
    return measured


def _spreads(columns: Columns) -> list[int]:
    """`Fe error` beside `Fe`, or `SD` again and again. Alone, either may be a measurement."""
    firsts = Counter(name.partition(" ")[0] for name in columns.plain.values())
    return [at for at in columns.named(rules.SPREAD) if firsts[columns.plain[at].split()[0]] > 1]


def _peak_counts(columns: Columns) -> list[int]:
    """After `npeaks`, XCMS counts the peaks of each group in a column named for the group."""
    for total in [at for at, name in columns.plain.items() if name == "npeaks"]:
        values = columns.outline.head.values[columns.outline.rows, total : len(columns.names)]
        within = (values[:, 1:].cumsum(axis=1) <= values[:, :1]).all(axis=0)
        return [total + 1 + int(at) for at in np.flatnonzero(within)]
    return []


def _y_is_response(names: list[str]) -> bool:
    return len(names) > 2 and "x" not in names and "z" not in names


def _beside_axis(columns: Columns, measured: Mask) -> list[int]:
    """Beside an axis of wavelengths, a named column is a reference value."""
    names = {at: columns.names[at] for at in columns.plain if measured[at]}
    notation = columns.outline.head.notation
    axis = [at for at, name in names.items() if parse_text(name, notation)[0] == NUMBER]
    if not axis:
        axis = [at for at, name in names.items() if rules.BAND.fullmatch(name)]
    if len(axis) < max(8, 0.75 * len(names)):
        return []
    stem = names[axis[0]].rstrip(digits) or None  # x99 belongs with x100
    outside = [at for at in names if not axis[0] <= at <= axis[-1]]
    return [at for at in outside if names[at].rstrip(digits) != stem]
