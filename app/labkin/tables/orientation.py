"""Whether the samples are the rows or the columns, from the signs that a table gives."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from labkin.errors import InvalidInput
from labkin.tables import rules
from labkin.tables.cells import NUMBER, parse_text
from labkin.tables.options import SamplesIn
from labkin.tables.texts import listed

_WEAK, _FAIR, _STRONG = 1, 2, 3
_MOST_LABELS = 60


class Evidence(NamedTuple):
    corner: str | None  # the name of the column of labels
    row_labels: list[str]
    column_labels: list[str]  # of the numeric columns
    other_columns: list[str]
    grouped: bool  # a column of text sorts the rows into groups
    other_rows: list[str]
    axis_column: bool  # the first column rises or falls in even, fractional steps
    shape: tuple[int, int]


class Sign(NamedTuple):
    samples_in: SamplesIn
    weight: int
    reason: str


def find_orientation(evidence: Evidence, known_features: Collection[str]) -> tuple[SamplesIn, str]:
    """Where the samples are, and why."""
    if side := side_by_features(evidence.row_labels, evidence.column_labels, known_features):
        return side, "the dataset's feature names"
    signs = sorted(_signs(evidence), key=lambda sign: -sign.weight)
    for sign in signs:
        support = sum(one.weight for one in signs if one.samples_in == sign.samples_in)
        if support > 2 * (sum(one.weight for one in signs) - support):
            return sign.samples_in, sign.reason
    n_rows, n_columns = evidence.shape
    if not n_columns or (not signs and n_rows <= n_columns):
        return "rows", "the table is wide and gives no other sign"
    raise _undecided(evidence, signs)


def side_by_features(
    row_labels: list[str], column_labels: list[str], known_features: Collection[str]
) -> SamplesIn | None:
    if not known_features:
        return None
    known = set(known_features)
    if "0" in known:  # generated names say nothing: row numbers would match them
        return None if known.isdisjoint(column_labels) else "rows"
    across, down = len(known.intersection(column_labels)), len(known.intersection(row_labels))
    return None if across == down else "rows" if across > down else "columns"


def _signs(evidence: Evidence) -> Iterator[Sign]:
    if evidence.corner is None:
        if evidence.column_labels:
            yield Sign("rows", _FAIR, "a header stands over unlabelled rows")
    else:
        corner, reason = rules.plain(evidence.corner), f"the labels are headed {evidence.corner!r}"
        if rules.FEATURE_ID.fullmatch(corner):
            yield Sign("columns", _STRONG, reason)
        elif any(pattern.match(corner) for pattern in rules.SAMPLE_ID[:2]):
            yield Sign("rows", _FAIR, reason)
        elif any(pattern.fullmatch(corner) for pattern in rules.SAMPLE_ID[2:]):
            yield Sign("rows", _WEAK, reason)
        elif evidence.row_labels[:3] in (["0", "1", "2"], ["1", "2", "3"]):
            yield Sign("rows", _WEAK, "the rows are numbered")
    if evidence.axis_column:
        yield Sign("columns", _FAIR, "the first column looks like a spectrum's axis")
    down, across = _look(evidence.row_labels), _look(evidence.column_labels)
    if down != across:
        if down:
            side: SamplesIn = "rows" if down == "samples" else "columns"
            coded = down == "features" and evidence.row_labels[0][1:].isdigit()  # F1 may be a mouse
            yield Sign(side, _FAIR if coded else _STRONG, f"the rows' labels look like {down}")
        if across:
            side = "columns" if across == "samples" else "rows"
            yield Sign(side, _STRONG, f"the columns' names look like {across}")
    yield from _field_signs(evidence.other_columns, "column", "rows", "columns")
    yield from _field_signs(evidence.other_rows, "row", "columns", "rows")
    if evidence.grouped:
        yield Sign("rows", _WEAK, "columns of text describe the rows")


def _field_signs(names: list[str], line: str, same: SamplesIn, other: SamplesIn) -> Iterator[Sign]:
    for side, patterns, what in (
        (same, (rules.SAMPLE_FIELD,), "samples"),
        (other, (rules.FEATURE_FIELD, rules.FEATURE_ID), "features"),
    ):
        for name in names:
            if any(pattern.fullmatch(rules.plain(name)) for pattern in patterns):
                weight = _WEAK if rules.plain(name) in rules.EITHER_FIELD else _STRONG
                yield Sign(side, weight, f"the {line} {name!r} describes {what}")
                break


def _look(labels: list[str]) -> str | None:
    """What the labels look like: samples, features or neither."""
    labels = [label[:200] for label in labels[:: len(labels) // _MOST_LABELS + 1]]
    wells = [well[1] for label in labels if (well := rules.WELL.fullmatch(label))]
    if len(wells) >= max(20, 0.9 * len(labels)) and len(set(wells)) > 1:
        return "samples"
    samples = sum(bool(rules.SAMPLE_LABEL.fullmatch(label)) for label in labels)
    features = sum(bool(rules.FEATURE_LABEL.fullmatch(label)) for label in labels)
    if max(samples, features) * 2 >= len(labels) and samples != features:
        return "samples" if samples > features else "features"
    # Samples are named in series; gene symbols each have a stem of their own.
    stems = {symbol[1] for label in labels if (symbol := rules.SYMBOL.fullmatch(label))}
    coded = sum(label.isupper() or label[-1:].isdigit() for label in labels)
    if len(stems) >= max(10, len(labels) / 3) and coded * 3 >= len(labels):
        return "features"
    return "features" if _is_axis(labels) else None


def _is_axis(labels: list[str]) -> bool:
    """Numbers in order and not all whole, as wavelengths and masses are."""
    numbers = [value for kind, value in map(parse_text, labels) if kind == NUMBER]
    return (
        len(numbers) >= max(5, 0.9 * len(labels))
        and numbers in (sorted(numbers), sorted(numbers, reverse=True))
        and not all(number.is_integer() for number in numbers)
    )


def _undecided(evidence: Evidence, signs: list[Sign]) -> InvalidInput:
    n_rows, n_columns = evidence.shape
    readings, lines = [], []
    for side, n_samples, n_features, ids, names in (
        ("rows", n_rows, n_columns, evidence.row_labels, evidence.column_labels),
        ("columns", n_columns, n_rows, evidence.column_labels, evidence.row_labels),
    ):
        readings.append(
            {"samples_in": side, "n_samples": n_samples, "n_features": n_features}
            | {"sample_ids": ids[:3], "feature_names": names[:3]}
        )
        reasons = "".join(f"; {sign.reason}" for sign in signs if sign.samples_in == side)
        lines.append(
            f"samples_in={side} gives {n_samples:,} samples ({listed(ids[:3]) or 'unnamed'}) of "
            f"{n_features:,} features ({listed(names[:3]) or 'unnamed'}){reasons}."
        )
    return InvalidInput(
        f"The table does not show whether its samples are rows or columns. {' '.join(lines)} "
        "Set `samples_in`.",
        readings=readings,
    )
