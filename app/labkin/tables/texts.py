"""Cells that are not measurements: their types, and the escape that keeps them text."""

import datetime
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import orjson

from labkin.tables import rules
from labkin.tables.table import Record, Scalar

# No leading zeros, no more digits than a double holds, and no well or plate such as 1E5.
_NUMERAL = re.compile(r"-?(0|[1-9][0-9]{0,14})((\.[0-9]+)?[eE][-+][0-9]{1,2}|\.[0-9]+)?")
_BOOLEANS = {"true": True, "false": False}
_FORMULA = re.compile(r"\s*[-=+@\uff0b\uff0d\uff1d\uff20]|[\t\r\n]")


def escape(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text.lstrip("'")) else text


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text.lstrip("'")) else text


def typed(text: str) -> Scalar:
    """The number, boolean or null that `text` spells with nothing lost; otherwise the text."""
    if numeral := _NUMERAL.fullmatch(text):
        return float(text) if numeral[2] else int(text)
    return None if text in rules.NULL else _BOOLEANS.get(text.lower(), text)


def typed_column(texts: Sequence[str], decimal: str | None = None) -> list[Scalar]:
    """A column takes a type only if all its cells have it, so that 007 and 100 both stay text."""
    distinct = set(texts)
    values: dict[str, Scalar] = {}
    for text in distinct:
        values[text] = typed(text.replace(",", ".") if decimal == "," else text)
        if isinstance(values[text], str):
            return [None if text in rules.NULL else text for text in texts]
    return [values[text] for text in texts]


def scalar(value: Any) -> Scalar:
    """Any library's cell as a JSON scalar."""
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, list | dict | np.ndarray):
        return orjson.dumps(value, default=str, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    if str(value) in ("<NA>", "NaT"):
        return None
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value)


def label(value: Any) -> str:
    """A cell as an id or a name: 7.0 is "7"."""
    if type(value) is str:
        return value
    value = scalar(value)
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value)


def flatten(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested mappings as one, with dotted keys."""
    flat = {}
    for key, value in record.items():
        if type(value) is not float and isinstance(value, Mapping):
            flat.update(flatten(value, f"{prefix}{key}."))
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def records_of(columns: Mapping[str, Iterable[Scalar]], count: int) -> list[Record]:
    if not columns:
        return [{} for _ in range(count)]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def listed(names: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")
