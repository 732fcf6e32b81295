"""A long table's results as a matrix."""

import unicodedata
from collections import Counter
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from labkin.errors import InvalidInput
from labkin.tables import rules
from labkin.tables.body import Body, Line
from labkin.tables.cells import join_limits, not_a_number, parse_text
from labkin.tables.draft import MOST_LISTED, Axis, Draft, Request, numbered
from labkin.tables.head import Outline, clean
from labkin.tables.roles import Roles
from labkin.tables.table import Indices, Limits, Scalar
from labkin.tables.texts import listed, typed_column


def pivot(outline: Outline, roles: Roles, body: Body, request: Request) -> Draft:
    long = roles.long
    used = _results(body, long)
    texts = {at: _cleaned(list(compress(cells, used))) for at, cells in body.texts.items()}
    ids, rows = _encode(texts.pop(long["sample_column"]), "sample_column")
    worded = (clean(line.cells[long["sample_column"]]) for line in body.word_rows)
    ids = list(dict.fromkeys([*ids, *filter(None, worded)]))
    names, columns = _encode(texts.pop(long["feature_column"]), "feature_column")
    names, columns, respelt = _merge_spellings(names, rows, columns)
    request.limits.check_shape(len(ids), len(names))
    draft = Draft(np.full((len(ids), len(names)), np.nan), Axis(ids), Axis(names))
    if respelt:
        draft.warn("merged_spellings", f"{listed(respelt)} joined the features of the same name.")
    results = body.values[used, 0]
    limits = body.limits.of_rows(np.flatnonzero(used), len(used))
    if (signs := _signs(outline, long, texts)) is not None:
        signed = np.setdiff1d(np.flatnonzero((signs == "<") | (signs == ">")), limits.rows)
        bounds = results[signed].astype(float)
        for at in _named(outline, texts, rules.REPORTING_LIMIT)[:1]:
            for place in np.flatnonzero(np.isnan(bounds)).tolist():
                bounds[place] = parse_text(texts[at][signed[place]], outline.head.notation)[1]
        limits = join_limits([limits, Limits(signed, signed, signs[signed] == ">", bounds)])
        results[signed] = np.nan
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
    taken = {names[at] for at in np.unique(columns[kept])}.union(request.known_features)
    _add_findings(draft, outline, long, body.word_rows, taken)
    if others := [fields[at] for at in roles.other_values]:
        draft.warn(
            "other_values",
            f"The results are those of {fields[long['value_column']]!r}, not {listed(others)}; "
            "see `value_column`.",
        )
    draft.reading |= {key: outline.names[at] for key, at in long.items()}
    draft.reading |= {"layout": "long", "ignored_columns": ignored[:MOST_LISTED]}
    draft.reading["id_column"] = draft.reading["sample_column"]
    return draft


def _named(outline: Outline, texts: dict[int, list[str]], pattern: rules.Pattern) -> list[int]:
    return [at for at in texts if pattern.fullmatch(rules.plain(outline.names[at]))]


def _signs(
    outline: Outline, long: dict[str, int], texts: dict[int, list[str]]
) -> NDArray[np.str_] | None:
    """Each result's < or >, from its qualifier or from a column that says it was not detected."""
    signs = None
    if "qualifier_column" in long:
        cells = texts.pop(long["qualifier_column"])
        sign = {one: "<" if rules.NOT_DETECTED.fullmatch(one) else one[:1] for one in set(cells)}
        signs = np.array([sign[cell] for cell in cells])
    for at in _named(outline, texts, rules.DETECTED):
        absent = [cell.lower() in rules.NO for cell in texts.pop(at)]
        signs = np.where(absent, "<", "" if signs is None else signs)
    return signs


def _add_findings(
    draft: Draft, outline: Outline, long: dict[str, int], lines: list[Line], measured: set[str]
) -> None:
    """A test that has only words for results, such as Negative, is metadata."""
    findings: dict[str, dict[str, str]] = {}
    ids = draft.rows.labels or []
    for line in lines:
        sample, test, word = (clean(line.cells[long[key]]) for key in list(rules.LONG)[:3])
        if test in measured or not (measured and sample and test):
            column = outline.names[long["value_column"]]
            place = f"Line {outline.head.text.line_at(line.offset)}, column {column!r}"
            raise not_a_number(word, place, " Correct it, or add it to `missing_values`.")
        findings.setdefault(test, {})[sample] = word
    for test, words in findings.items():
        draft.rows.fields[test] = [words.get(sample) for sample in ids]
    if findings:
        draft.warn("results_in_words", f"{listed(list(findings))} had no numbers: now metadata.")


def _results(body: Body, long: dict[str, int]) -> list[bool]:
    """Which rows are results: not a plate's unused wells, nor totals, which name no feature."""
    blank = np.isnan(body.values[:, 0])
    blank[body.limits.rows] = False
    samples, features = body.texts[long["sample_column"]], body.texts[long["feature_column"]]
    return [
        bool(sample and feature) or not (unused or rules.SUMMARY.fullmatch(rules.plain(sample)))
        for sample, feature, unused in zip(samples, features, blank.tolist(), strict=True)
    ]


def _cleaned(cells: list[str]) -> list[str]:
    cleaned = {cell: clean(cell) for cell in set(cells)}
    return list(map(cleaned.__getitem__, cells))


def _merge_spellings(
    names: list[str], rows: Indices, columns: Indices
) -> tuple[list[str], Indices, list[str]]:
    """`Glucose` and `glucose` are one feature, unless a sample has both, as with Co and CO."""
    keys = [unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in names]
    target, counts = np.arange(len(names)), np.bincount(columns)
    for key in [key for key, times in Counter(keys).items() if times > 1][:MOST_LISTED]:
        own = np.array([at for at, other in enumerate(keys) if other == key])
        samples = np.concatenate([np.unique(rows[columns == at]) for at in own])
        if len(np.unique(samples)) == len(samples):
            target[own] = own[counts[own].argmax()]
    kept, target = np.unique(target, return_inverse=True)
    merged = [names[at] for at in np.setdiff1d(np.arange(len(names)), kept)]
    return [names[at] for at in kept], target[columns], merged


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
