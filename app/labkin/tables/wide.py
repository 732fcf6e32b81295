"""Wide tables, which hold one sample or one feature a row."""

from itertools import accumulate

import numpy as np

from labkin.tables import rules
from labkin.tables.body import Body
from labkin.tables.draft import Axis, Draft, Request, numbered
from labkin.tables.head import Outline, clean
from labkin.tables.header import is_units
from labkin.tables.metadata import unknown
from labkin.tables.roles import Roles, edges
from labkin.tables.sections import check_not_stacked, section_titles
from labkin.tables.texts import label, listed, typed_column

_MOST_SUMMARIES = 12


def arrange(outline: Outline, roles: Roles, body: Body, request: Request) -> Draft:
    """Give the body's matrix its labels and fields."""
    names, decimal = outline.names, outline.head.notation.decimal
    draft = Draft(body.values, limits=body.limits, samples_in=roles.samples_in)
    draft.reading = roles.reading
    texts = {at: list(map(clean, cells)) for at, cells in body.texts.items()}
    leading = texts.get(0, [])
    if roles.label is not None:
        draft.rows.labels = texts.pop(roles.label)
        draft.reading["id_column"] = names[roles.label]
    fields = numbered(
        [names[at].removeprefix(rules.EXPORT_METADATA) or f"column {at + 1}" for at in texts]
    )
    for name, cells in zip(fields, texts.values(), strict=True):
        draft.rows.fields[name] = typed_column(cells, decimal)
    if outline.header is not None:
        draft.columns.labels = _column_labels(outline, roles)
    if numeric := [names[at] for at in texts if not (outline.is_text[at] or outline.is_empty[at])]:
        draft.warn(
            "numeric_metadata",
            f"These columns hold numbers but were not read as measurements: {listed(numeric)}. "
            "`feature_columns` and `metadata_columns` change that.",
        )
    lines = [outline.head.row(row) for row in outline.annotations]
    lines += [list(map(clean, line.cells)) for line in body.word_rows]
    _annotate_columns(draft, lines, roles, decimal)
    if not (request.options.data_row or outline.measured or outline.whole):
        check_not_stacked(outline, body, draft.rows.labels or leading)
        if titles := section_titles(body, roles):
            _drop_titles(draft, titles)
            leading = [cell for at, cell in enumerate(leading) if at not in titles]
        _drop_summaries(draft, leading or draft.rows.labels or [], request)
    if roles.samples_in == "columns":
        _move_sample_fields(draft, request, by_name=not outline.measured)
    elif len(body.empty):
        _warn_of_empty(draft)
    _mark_features(draft.rows if roles.samples_in == "columns" else draft.columns, roles)
    return draft


def _column_labels(outline: Outline, roles: Roles) -> list[str]:
    """Repeated names, such as Area, are told apart by another row, whose cells may be merged."""
    labels = [outline.names[at] for at in roles.values.tolist()]
    distinct = len(set(labels))
    if 2 * distinct > len(labels):
        return labels
    header = outline.header or 0
    for row in ([header - 1] if header else []) + outline.annotations:
        cells = outline.head.row(row) + [""] * len(outline.names)
        cells = [*accumulate(cells, _or_last)]
        titles = [cells[at] for at in roles.values]
        if len(set(titles)) < len(labels) or (distinct > 1 and row > header):
            pairs = zip(*((titles, labels) if row < header else (labels, titles)), strict=True)
            titles = [" ".join(pair).strip() for pair in pairs]
        if len(set(titles)) == len(labels):
            return titles
    return labels


def _or_last(last: str, cell: str) -> str:
    return cell or last


def _annotate_columns(
    draft: Draft, lines: list[list[str]], roles: Roles, decimal: str | None
) -> None:
    names, columns = [], []
    described = {*roles.texts, int(roles.values[0]) - 1} - {-1}
    for number, line in enumerate(lines, 1):
        cells = [line[at] if at < len(line) else "" for at in roles.values.tolist()]
        places = [at for at in (roles.label or 0, int(roles.values[0]) - 1) if at in described]
        name = next((line[at] for at in places if at < len(line) and line[at]), "")
        if roles.samples_in == "rows" and is_units(cells):
            name, cells = "unit", [rules.UNIT_WRAPPING.sub(r"\1", cell) for cell in cells]
        if name or not rules.MISSING.issuperset(filter(None, cells)):
            names.append(name or f"row {number}")
            columns.append(typed_column(cells, decimal))
    draft.columns.fields = dict(zip(numbered(names), columns, strict=True))
    if roles.samples_in == "rows" and (others := [name for name in names if name != "unit"]):
        draft.warn(
            "annotation_rows",
            f"The rows {listed(others)} were read as describing the features, not as samples. "
            "`header_row` and `data_row` change that.",
        )


def _drop_titles(draft: Draft, titles: dict[int, str]) -> None:
    """Each title becomes a field of the rows below it."""
    sections = accumulate((titles.get(row, "") for row in range(len(draft.values))), _or_last)
    draft.rows.fields.setdefault("section", [title or None for title in sections])
    draft.keep_rows(np.delete(np.arange(len(draft.values)), list(titles)))
    draft.warn(
        "section_titles",
        f"The rows {listed(list(titles.values()))} hold no values and were read as the titles of "
        "sections. With `data_row`, every row from that line on is kept.",
    )


def _warn_of_empty(draft: Draft) -> None:
    rows = np.flatnonzero(np.isnan(np.fmax.reduce(draft.values, axis=1)))
    labels = draft.rows.labels
    if labels and (empty := [labels[row] for row in np.setdiff1d(rows, draft.limits.rows)]):
        draft.warn("empty_samples", f"These rows were kept, but hold no values: {listed(empty)}.")


def _drop_summaries(draft: Draft, labels: list[str], request: Request) -> None:
    """Totals, means and remarks below the table are not samples."""
    end = len(labels)
    while end > max(1, len(labels) - _MOST_SUMMARIES):
        name = labels[end - 1]
        remark = name.startswith(("#", "*")) or ": " in name or name.count(" ") > 3
        blank = np.isnan(draft.values[end - 1]).all() and end - 1 not in draft.limits.rows
        summary = any(
            one.fullmatch(rules.plain(name)) for one in (rules.SUMMARY, rules.FEATURE_ROW)
        )
        if not ((summary and name not in request.known_features) or (remark and blank)):
            break
        end -= 1
    if end < len(labels):
        draft.warn(
            "rows_left_out",
            f"The last rows, {listed(labels[end:])}, were left out as totals or remarks. "
            "With `data_row`, every row from that line on is kept.",
        )
        draft.keep_rows(np.arange(end))


def _move_sample_fields(draft: Draft, request: Request, by_name: bool) -> None:
    """Where samples are columns, a row such as `batch` is metadata even if it is numeric."""
    labels, wanted = draft.rows.labels or [], request.options.metadata_columns or []
    moved = {
        at
        for at in edges(len(labels) if by_name else 0)
        if rules.SAMPLE_FIELD.fullmatch(rules.plain(labels[at]))
        and labels[at] not in request.known_features
    }
    for name in wanted:
        if name in labels:
            moved.add(labels.index(name))
        elif not (
            "*" in name or name.isdecimal() or name in draft.rows.fields | draft.columns.fields
        ):
            raise unknown("row or column", name, [*draft.rows.fields, *labels])
    if moved and len(moved) < len(labels):
        for at in sorted(moved):
            draft.columns.fields[labels[at]] = typed_column(list(map(label, draft.values[at])))
        draft.keep_rows(np.delete(np.arange(len(labels)), list(moved)))


def _mark_features(features: Axis, roles: Roles) -> None:
    """Fill in the annotations that the rest of labkin acts on: "unit" and "flag"."""
    fields, labels = features.fields, features.labels or []
    for name in [name for name in fields if rules.UNIT_FIELD.fullmatch(rules.plain(name))][:1]:
        fields["unit"] = fields.pop(name)
    flags = {at: "counter" for at in edges(len(labels)) if rules.COUNTER_FLAG.fullmatch(labels[at])}
    for name in reversed(roles.dialect.flags if roles.dialect else ()):
        flags |= {at: name for at, mark in enumerate(fields.get(name, ())) if mark == "+"}
    if "flag" in fields:  # the file's own column of that name marks no artefacts
        fields["flag (file)"] = fields.pop("flag")
    if flags:
        fields["flag"] = [flags.get(at) for at in range(len(labels))]
