"""Long tables, which hold one result a row."""

import numpy as np

from labkin.errors import InvalidInput
from labkin.tables import rules
from labkin.tables.body import Body
from labkin.tables.cells import join_limits
from labkin.tables.draft import MOST_LISTED, Axis, Draft, Request, numbered
from labkin.tables.head import Outline, clean
from labkin.tables.roles import Columns, Roles
from labkin.tables.table import Indices, Limits, Scalar
from labkin.tables.texts import listed, typed_column

_REQUIRED = ("sample_column", "feature_column", "value_column")


def long_roles(columns: Columns, request: Request) -> Roles | None:
    """None if the table is wide."""
    options, outline = request.options, columns.outline
    given = {key: columns.one(name) for key in rules.LONG if (name := getattr(options, key))}
    asked = options.layout == "long" or bool(given.keys() & _REQUIRED)
    if not asked and (options.layout or options.feature_columns):
        return None
    found = dict(given)
    for key, patterns in rules.LONG.items():
        for at in [] if key in given else _candidates(columns, key, patterns):
            if at not in found.values():
                found.setdefault(key, at)
    if not found.keys() >= set(_REQUIRED):
        if asked or (not options.samples_in and _looks_long(columns, found)):
            raise _needs_columns(outline, [key for key in _REQUIRED if key not in found])
        return None
    if not asked and not _is_long(columns, found):
        return None
    if len(set(found.values())) < len(found):
        raise InvalidInput(f"{', '.join(given)} must be different columns.")
    value = found["value_column"]
    others = [at for at in range(len(columns.names)) if at != value]
    return Roles(np.array([value]), others, long=found)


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
    if key == "value_column":
        found.sort(key=lambda at: bool(columns.outline.is_text[at]))
    return found


def _other_numbers(columns: Columns, found: dict[str, int]) -> int:
    numeric = ~columns.outline.is_text & ~columns.outline.is_empty
    numeric[[*found.values(), *columns.named(rules.SAMPLE_FIELD, rules.NOT_MEASURED)]] = False
    return int(numeric.sum())


def _is_long(columns: Columns, found: dict[str, int]) -> bool:
    """A wide table may have a `compound` and its `concentration` beside the measurements."""
    others = _other_numbers(columns, found)
    if columns.variety(found["sample_column"]) <= 0.5 and others <= 30:
        return bool(columns.outline.is_text[found["feature_column"]]) or others <= 3
    plainly_named = rules.LONG["value_column"][0].fullmatch(columns.plain[found["value_column"]])
    return others <= (5 if plainly_named else 0)


def _looks_long(columns: Columns, found: dict[str, int]) -> bool:
    """Few numbers a row, and two columns of text that repeat but together tell the rows apart."""
    outline = columns.outline
    most = 4 if outline.header is None else 1
    if _other_numbers(columns, found) + ("value_column" in found) > most or len(outline.rows) < 4:
        return False
    texts = [outline.cells(at) for at in np.flatnonzero(outline.is_text)[:12].tolist()]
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
    return InvalidInput(
        f"This looks like a long table, with one result a row. Set {', '.join(missing)} (and "
        f"unit_column, if it has units) to its columns, which are {shown}. "
        "If it is not, set layout=wide."
    )


def pivot(outline: Outline, roles: Roles, body: Body, request: Request) -> Draft:
    texts = {at: list(map(clean, cells)) for at, cells in body.texts.items()}
    long = roles.long
    ids, rows = _encode(texts.pop(long["sample_column"]), "sample_column")
    names, columns = _encode(texts.pop(long["feature_column"]), "feature_column")
    request.limits.check_shape(len(ids), len(names))
    draft = Draft(np.full((len(ids), len(names)), np.nan), Axis(ids), Axis(names))
    results, limits = body.values[:, 0], body.limits
    if "qualifier_column" in long:
        signs = np.array([cell[:1] for cell in texts.pop(long["qualifier_column"])])
        at = np.setdiff1d(np.flatnonzero((signs == "<") | (signs == ">")), limits.rows)
        limits = join_limits([limits, Limits(at, at, signs[at] == ">", results[at].astype(float))])
        results[at] = np.nan
    measured = ~np.isnan(results)
    measured[limits.rows] = True
    kept = _one_per_cell(draft, rows * len(names) + columns, np.flatnonzero(measured), request)
    draft.values[rows[kept], columns[kept]] = results[kept]
    limits = Limits._make(part[np.isin(limits.rows, kept)] for part in limits)
    draft.limits = limits._replace(rows=rows[limits.rows], columns=columns[limits.rows])
    if "unit_column" in long:
        units = texts.pop(long["unit_column"])
        draft.columns.fields["unit"] = _units(names, columns, units, kept)
    fields, ignored = numbered(outline.names), []
    for at, cells in texts.items():
        if (own := _per_sample(cells, rows, len(ids))) is None:
            ignored.append(fields[at])
        elif any(own):
            draft.rows.fields[fields[at]] = typed_column(own, outline.head.notation.decimal)
    draft.reading |= {key: outline.names[at] for key, at in long.items()}
    draft.reading |= {"layout": "long", "ignored_columns": ignored[:MOST_LISTED]}
    draft.reading["id_column"] = draft.reading["sample_column"]
    return draft


def _encode(cells: list[str], option: str) -> tuple[list[str], Indices]:
    codes: dict[str, int] = {}
    positions = np.array([codes.setdefault(cell, len(codes)) for cell in cells], np.intp)
    if "" in codes:
        raise InvalidInput(f"Result {cells.index('') + 1} has nothing in its `{option}`.")
    return list(codes), positions


def _one_per_cell(draft: Draft, cells: Indices, results: Indices, request: Request) -> Indices:
    """Of the `results` that fall in one cell, the one that counts."""
    policy = request.options.repeats or "last"
    results = results[::-1] if policy == "last" else results
    distinct, firsts, counts = np.unique(cells[results], return_index=True, return_counts=True)
    if len(repeated := distinct[counts > 1]):
        row, column = divmod(int(repeated[0]), draft.values.shape[1])
        ids, names = draft.rows.labels or [], draft.columns.labels or []
        found = (
            f"{len(repeated):,} pairs of sample and feature have several results, such as "
            f"{names[column]!r} of {ids[row]!r}."
        )
        if policy == "error":
            raise InvalidInput(f"{found} Set `repeats` to first or last.")
        draft.warn("repeated_results", f"{found} The {policy} was kept; see `repeats`.")
    return results[firsts]


def _units(names: list[str], columns: Indices, cells: list[str], kept: Indices) -> list[Scalar]:
    units: list[Scalar] = [None] * len(names)
    pairs = zip(columns[kept].tolist(), map(cells.__getitem__, kept.tolist()), strict=True)
    for column, unit in dict.fromkeys(pairs):
        if unit and units[column]:
            raise InvalidInput(
                f"Feature {names[column]!r} has results in {listed([str(units[column]), unit])}. "
                "Convert them to one unit."
            )
        units[column] = unit or units[column]
    return units


def _per_sample(cells: list[str], rows: Indices, n_samples: int) -> list[str] | None:
    """Each sample's one value, blank if it has several; None if the column describes results."""
    own, several = [""] * n_samples, set()
    for row, cell in set(zip(rows.tolist(), cells, strict=True)):
        if cell and own[row]:
            several.add(row)
        own[row] = cell or own[row]
    if 2 * len(several) >= n_samples:
        return None
    return ["" if row in several else cell for row, cell in enumerate(own)]
