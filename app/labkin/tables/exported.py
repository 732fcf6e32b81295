"""labkin's own CSV, which is read back with nothing inferred.

The header is `labkin_id`, then `metadata.` and each field, then the features. An apostrophe marks
text that would otherwise be taken for something else.
"""

import re

import numpy as np
import orjson

from labkin.errors import InvalidInput
from labkin.tables import rules
from labkin.tables.body import read_body
from labkin.tables.draft import Axis, Draft, Request
from labkin.tables.head import Head, Outline
from labkin.tables.roles import Roles, choose
from labkin.tables.table import Scalar
from labkin.tables.texts import escape, typed

_REPR = re.compile(r"-?(0|[1-9][0-9]{0,19})(\.[0-9]+)?(e(-[0-9]+|\+([12]?[0-9]{2}|30[0-7])))?")


def write_label(text: str) -> str:
    special = text.startswith(("'", "#", rules.EXPORT_METADATA)) or text != text.strip()
    return f"'{text}" if special else escape(text)


def write_field(value: Scalar) -> str:
    if isinstance(value, str):
        return write_label(value) if _read_field(value) == value else f"'{value}"
    return "" if value is None else str(value).lower()


def _read_label(cell: str) -> str:
    return cell.removeprefix("'")


def _read_field(cell: str) -> Scalar:
    if cell.startswith("'"):
        return cell[1:]
    return orjson.loads(cell) if _REPR.fullmatch(cell) else typed(cell)


def _outline(head: Head) -> Outline:
    units = [1] if head.corners[1:2] == [rules.EXPORT_UNITS] else []
    if len(head.corners) == 1 + len(units):
        raise InvalidInput("The file has a header but no rows below it.")
    names = head.block.row(0)
    while not names[-1]:
        names.pop()
    return Outline(head, 0, units, 1 + len(units), [rules.EXPORT_ID, *names[1:]])


def read_export(head: Head, request: Request) -> Draft:
    outline, options = _outline(head), request.options
    names = [_read_label(name.removeprefix(rules.EXPORT_METADATA)) for name in outline.names]
    measured = np.array([not name.startswith(rules.EXPORT_METADATA) for name in outline.names])
    if options.feature_columns:
        measured = np.isin(np.arange(len(names)), choose(names, options.feature_columns))
    label = choose(names, [options.id_column])[0] if options.id_column else 0
    measured[[0, label, *choose(names, options.metadata_columns or ())]] = False
    roles = Roles(np.flatnonzero(measured), np.flatnonzero(~measured).tolist())
    body = read_body(outline, roles, request)
    samples = Axis(list(map(_read_label, body.texts.pop(label))))
    samples.fields = {names[at]: list(map(_read_field, cells)) for at, cells in body.texts.items()}
    features = Axis([names[at] for at in roles.values])
    for row in outline.annotations:
        units = outline.head.block.row(row)
        features.fields["unit"] = [_read_field(units[at]) for at in roles.values]
    return Draft(body.values, samples, features, body.limits, reading={"id_column": names[label]})
