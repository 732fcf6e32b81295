"""JSON, parsed under a limit on its depth."""

import codecs
import json
from typing import Any

import numpy as np
import orjson

from labkin.errors import InvalidInput, TooLarge

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")], _STEPS[list(b"]}")] = 1, -1
_CHUNK = 1 << 20


def load_json(data: bytes, max_depth: int) -> Any:
    """Parse `data`; nesting deeper than `max_depth` is refused before anything is built."""
    data = data.removeprefix(codecs.BOM_UTF8)
    check_depth(data, max_depth)
    try:
        document = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        found = error.doc[error.pos : error.pos + 12]
        fix = " Write null for a missing number." if found.startswith(("NaN", "Inf")) else ""
        raise InvalidInput(
            f"This is not valid JSON: {error.msg}, at line {error.lineno}, column {error.colno} "
            f"({found!r}).{fix}"
        ) from None
    return json.loads(data, parse_int=_integer) if _holds_huge_number(document) else document


def _holds_huge_number(node: Any, key: str = "") -> bool:
    """Lists of measurements are not looked through: they are long, and are floats anyway."""
    if type(node) is dict:
        return any(map(_holds_huge_number, node.values(), node))
    if type(node) is list and node and (type(node[0]) is dict or key.endswith("ids")):
        return any(map(_holds_huge_number, node))
    return type(node) is float and abs(node) >= 1 << 63


def _integer(text: str) -> int | str:
    """orjson rounds an integer past 64 bits, such as a barcode; as text it keeps its digits."""
    return number if -(1 << 63) <= (number := int(text)) < 1 << 64 else text


def check_depth(data: bytes, max_depth: int) -> None:
    if _opens_more_than(data, max_depth) and _nests_deeper_than(data, max_depth):
        raise TooLarge(
            f"The JSON is nested more than the limit of {max_depth} levels (LABKIN_MAX_JSON_DEPTH)."
        )


def _opens_more_than(data: bytes, count: int) -> bool:
    """`find` runs at the speed of memory, so a long list of numbers costs next to nothing."""
    for bracket in b"[{":
        at = -1
        while (at := data.find(bracket, at + 1)) >= 0:
            count -= 1
            if count < 0:
                return True
    return False


def _nests_deeper_than(data: bytes, max_depth: int) -> bool:
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    depth, in_string = 0, False
    for start in range(0, len(data), _CHUNK):
        marks = np.frombuffer(
            data[start : start + _CHUNK].translate(None, _NOT_STRUCTURE), np.uint8
        )
        if marks.size:
            quoted = np.logical_xor.accumulate(marks == ord('"')) ^ in_string
            depths = depth + np.cumsum(_STEPS[marks] * ~quoted)
            if depths.max() > max_depth:
                return True
            depth, in_string = depths[-1], quoted[-1]
    return False
