"""Whether the samples are the rows or the columns, from the signs that a table gives."""

from collections.abc import Collection, Iterator
from string import digits
from typing import NamedTuple

from labkin.errors import InvalidInput
from labkin.tables import rules
from labkin.tables.cells import NUMBER, parse_text
from labkin.tables.options import SamplesIn
from labkin.tables.texts import listed

WEAK, FAIR, STRONG = 1, 2, 3
_MOST_LABELS = 60


class Evidence(NamedTuple):
    corner: str | None  # the name of the column of labels
    row_labels: list[str]
    column_labels: list[str]  # of the numeric columns
    other_columns: list[str]
    grouped: bool  # a column of text sorts the rows into groups
    other_rows: list[str]
    axis_weight: int  # how much the first column looks like a spectrum's axis; 0 if not at all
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
    corner = rules.plain(evidence.corner or "")
    of_samples = any(pattern.match(corner) for pattern in rules.SAMPLE_ID[:2])
    row_signs = list(_field_signs(evidence.other_rows, "row", "columns", "rows"))
    reason = f"the labels are headed {evidence.corner!r}"
    if evidence.corner is None and evidence.column_labels:
        yield Sign("rows", FAIR, "a header stands over unlabelled rows")
    elif evidence.corner is None:
        yield Sign("rows", WEAK, "the table is a bare array")
    elif rules.FEATURE_ID.fullmatch(corner):
        yield Sign("columns", STRONG, reason)
    elif any(sign[:2] == ("columns", STRONG) for sign in row_signs):
        pass  # above a row such as Group, the corner names the header
    elif of_samples:
        yield Sign("rows", FAIR, reason)
    elif any(pattern.fullmatch(corner) for pattern in rules.SAMPLE_ID[2:]):
        yield Sign("rows", WEAK, reason)
    elif evidence.row_labels[:3] in (["0", "1", "2"], ["1", "2", "3"]):
        yield Sign("rows", WEAK, "the rows are numbered")
    if evidence.axis_weight:
        yield Sign("columns", evidence.axis_weight, "the first column looks like a spectrum's axis")
    yield from _label_signs(evidence, corner, of_samples)
    yield from _field_signs(evidence.other_columns, "column", "rows", "columns")
    yield from row_signs
    if evidence.grouped:
        yield Sign("rows", WEAK, "columns of text describe the rows")


def _label_signs(evidence: Evidence, corner: str, headed_as_samples: bool) -> Iterator[Sign]:
    down, across = _look(evidence.row_labels), _look(evidence.column_labels)
    coded = down == "features" and evidence.row_labels[0][1:].isdigit()  # F1 may be a mouse
    if coded and headed_as_samples:
        down = None
    if down and down != across:
        side: SamplesIn = "rows" if down == "samples" else "columns"
        yield Sign(side, FAIR if coded else STRONG, f"the rows' labels look like {down}")
    if across and down != across:
        side = "columns" if across == "samples" else "rows"
        # Samples' codes can pass for gene symbols.
        doubtful = across == "features" and rules.FEATURE_ID.fullmatch(corner)
        weight = FAIR if evidence.corner is None or doubtful else STRONG
        yield Sign(side, weight, f"the columns' names look like {across}")
    unexplained = evidence.row_labels and not (down or across or headed_as_samples)
    if unexplained and _are_replicates(evidence.column_labels) and evidence.shape[0] > 100:
        yield Sign("columns", FAIR, "the columns' names look like replicates")


def _are_replicates(labels: list[str]) -> bool:
    """Several series that each count from 1, as in liver1, liver2, lung1."""
    stems = [label.rstrip(digits) for label in labels[:_MOST_LABELS]]
    numbers = [label[len(stem) :].lstrip("0") for label, stem in zip(labels, stems, strict=False)]
    counted = [str(stems[: at + 1].count(stem)) for at, stem in enumerate(stems)]
    return numbers == counted and 1 < len(set(stems)) < len(stems)


def _field_signs(names: list[str], line: str, same: SamplesIn, other: SamplesIn) -> Iterator[Sign]:
    for side, patterns, what in (
        (same, (rules.SAMPLE_FIELD,), "samples"),
        (other, (rules.FEATURE_FIELD, rules.FEATURE_ID), "features"),
    ):
        weights = {
            name: WEAK if rules.plain(name) in rules.EITHER_FIELD else STRONG
            for name in names
            if any(pattern.fullmatch(rules.plain(name)) for pattern in patterns)
        }
        if weights:
            name = max(weights, key=weights.__getitem__)
            yield Sign(side, weights[name], f"the {line} {name!r} describes {what}")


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
    if sum(bool(rules.CHEMICAL.fullmatch(label)) for label in labels) >= max(8, len(labels) / 2):
        return "features"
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
