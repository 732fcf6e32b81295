"""Telling a long table, which holds one result a row, and the roles of its columns."""

import numpy as np

from labkin.errors import InvalidInput
from labkin.tables import rules
from labkin.tables.draft import Request
from labkin.tables.head import Outline
from labkin.tables.roles import Columns, Roles, find_dialect

_REQUIRED = ("sample_column", "feature_column", "value_column")
_NOT_RESULTS = (
    rules.SAMPLE_FIELD,
    rules.NOT_MEASURED,
    rules.STATISTIC,
    rules.ROW_NUMBER,
    *rules.SAMPLE_ID,
)


def long_roles(columns: Columns, request: Request) -> Roles | None:
    """None if the table is wide."""
    options, outline = request.options, columns.outline
    given = {key: columns.one(name) for key in rules.LONG if (name := getattr(options, key))}
    asked = options.layout == "long" or bool(given.keys() & _REQUIRED)
    if not asked and (options.layout or options.feature_columns):
        return None
    has_ids = columns.named(rules.SAMPLE_ID[0])
    dialect = None if has_ids else find_dialect(columns, rules.LONG_DIALECTS)
    marked = [columns.written(mark)[0] for mark in (dialect.marks if dialect else ())]
    found = dict(zip(_REQUIRED, marked, strict=False)) | given
    for key, patterns in rules.LONG.items():
        for at in [] if key in found else _candidates(columns, key, patterns):
            if at not in found.values():
                found.setdefault(key, at)
    if "feature_column" not in found and len(crossed := _crossed(columns, found)) == 1:
        found["feature_column"] = crossed[0]
    if not found.keys() >= set(_REQUIRED):
        if asked or _looks_long(columns, found):
            raise _needs_columns(outline, [key for key in _REQUIRED if key not in found])
        return None
    if not (asked or dialect or _is_long(columns, found)):
        return None
    if len(set(found.values())) < len(found):
        raise InvalidInput(f"{', '.join(given)} must be different columns.")
    value = found["value_column"]
    others = [at for at in range(len(columns.names)) if at != value]
    roles = Roles(np.array([value]), others, dialect=dialect, long=found)
    if "value_column" not in given:
        numeric = outline.numeric()
        named = columns.named(*rules.LONG["value_column"])
        roles.other_values = [at for at in named if at != value and numeric[at]]
    return roles


def _candidates(columns: Columns, key: str, patterns: tuple[rules.Pattern, ...]) -> list[int]:
    """By whole name, then by either end of a dotted path such as `result.value`."""
    found = columns.named(*patterns)
    paths = {at: columns.names[at].split(".") for at in columns.plain if "." in columns.names[at]}
    for pattern in patterns:
        found += [at for at, path in paths.items() if pattern.fullmatch(rules.plain(path[-1]))]
        found += [
            at
            for at, path in paths.items()
            if path[-1] == "value" and pattern.fullmatch(rules.plain(path[-2]))
        ]
    outline = columns.outline
    found.sort(
        key=lambda at: bool(outline.is_empty[at] or (outline.is_text[at] and key == "value_column"))
    )
    if key == "feature_column" and not columns.named(*patterns[:2]):
        found = _names_of_results(columns) + found
    return found


def _names_of_results(columns: Columns) -> list[int]:
    """A column called just `name` names the feature if it changes within a sample."""
    cells = columns.outline.cells
    return [
        at
        for sample in columns.named(rules.SAMPLE_ID[0])[:1]
        for at, name in columns.plain.items()
        if name == "name"
        and len(set(zip(cells(sample), cells(at), strict=True))) > 1.5 * len(set(cells(sample)))
    ]


def _crossed(columns: Columns, found: dict[str, int]) -> list[int]:
    """Beside one result a row, the columns of text that tell a sample's rows apart."""
    if not found.keys() >= {"sample_column", "value_column"} or _other_numbers(columns, found):
        return []
    outline = columns.outline
    samples = outline.cells(found["sample_column"])
    taken = {*found.values(), *columns.named(*_NOT_RESULTS)}
    return [
        at
        for at in columns.plain
        if outline.is_text[at]
        and at not in taken
        and not rules.DATE.fullmatch((cells := outline.cells(at))[0])
        and max(len(set(samples)), len(set(cells))) <= len(cells) / 2
        and len(set(zip(samples, cells, strict=True))) == len(cells)
    ]


def _other_numbers(columns: Columns, found: dict[str, int]) -> int:
    numeric = columns.outline.numeric()
    numeric[[*found.values(), *columns.named(*_NOT_RESULTS)]] = False
    return int(numeric.sum())


def _is_long(columns: Columns, found: dict[str, int]) -> bool:
    """A wide table may have a `compound` and its `concentration` beside the measurements."""
    others = _other_numbers(columns, found)
    outline = columns.outline
    samples, features = (outline.cells(found[key]) for key in _REQUIRED[:2])
    if len(set(zip(samples, features, strict=False))) >= 1.5 * len(set(samples)):
        return others <= (30 if outline.is_text[found["feature_column"]] else 3)
    sorted_by_feature = len(set(features)) <= 2 and outline.head.n_rows > len(outline.head.widths)
    return others <= (5 if sorted_by_feature or "unit_column" in found else 0)


def _looks_long(columns: Columns, found: dict[str, int]) -> bool:
    """Analytes that repeat beside results and units; or else few numbers a row, and two columns
    of text that repeat but together tell the rows apart.
    """
    outline = columns.outline
    if found.keys() >= {"feature_column", "value_column", "unit_column"}:
        feature = found["feature_column"]
        if outline.is_text[feature] and columns.variety(feature) <= 0.5 and len(outline.rows) > 8:
            return True
    most = 4 if outline.header is None else 1
    if _other_numbers(columns, found) + ("value_column" in found) > most or len(outline.rows) < 4:
        return False
    keys = {*np.flatnonzero(outline.is_text)[:12].tolist(), *columns.named(*rules.SAMPLE_ID)}
    texts = [outline.cells(at) for at in keys]
    texts = [cells for cells in texts if not rules.DATE.fullmatch(cells[0])]
    if any(len(set(cells)) > 0.9 * len(cells) for cells in texts):
        return False
    return any(
        len(set(zip(one, other, strict=False))) > 0.8 * len(one)
        for at, one in enumerate(texts)
        for other in texts[:at]
    )


def _needs_columns(outline: Outline, missing: list[str]) -> InvalidInput:
    example = outline.head.row(int(outline.rows[0]))
    shown = ", ".join(
        f"{name} ({cell[:30]!r})"
        for name, cell in zip(outline.names[:30], example, strict=False)
        if cell
    )
    options = ", ".join(f"`{name}`" for name in missing)
    return InvalidInput(
        f"This looks like a long table, with one result a row. Set {options} (and "
        f"`unit_column`, if it has units) to its columns, which are {shown}. "
        "If it is not, set `layout=wide`."
    )
