"""Holds a table's stages once they are built, and saves them so that a restart can map them."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64

from labkin import arrayfile
from labkin.errors import Damaged
from labkin.search.boxes import Boxes
from labkin.search.building import build
from labkin.search.columns import ColumnCodes
from labkin.search.distances import CORRELATION, COSINE, SQUARES
from labkin.search.head import Head
from labkin.search.options import Metric
from labkin.search.priorities import Moments
from labkin.search.rows import RowCodes
from labkin.search.stages import Stages
from labkin.tables.table import Floats

_VERSION = 3  # raise it whenever a stage's arrays change their meaning
_FORMS = {"minkowski": SQUARES, "cosine": COSINE, "correlation": CORRELATION}
_PARTS: dict[str, Any] = {
    part.__name__: part for part in (Stages, Moments, ColumnCodes, RowCodes, Head, Boxes)
}


def family(metric: Metric) -> str:
    """The name of the metrics that share their stages with this one."""
    return metric if metric in _FORMS else "minkowski"


class Shelf:
    def __init__(self, values: Floats) -> None:
        self.ready: dict[str, Stages | None] = {}  # None: a plain scan serves this table best
        self.nbytes = 0
        self._values = values
        self._building = {name: threading.Lock() for name in _FORMS}

    def prepare(self, name: str, path: Path | None) -> None:
        with self._building[name]:
            if name in self.ready:
                return
            stamp = self._stamp(name) if path else None
            stages = _load(path, stamp) if path else None
            if stages is None:
                stages = build(self._values, _FORMS[name])
                if stages and path:
                    _save(path, stages, stamp)
            self.ready[name] = stages
            self.nbytes = sum(array.nbytes for array in _arrays([*self.ready.values()]))

    def _stamp(self, name: str) -> list[Any]:
        """Stages of other values would give wrong answers silently, so every value counts."""
        digest = xxh3_64()
        digest.update(self._values.reshape(-1).view(np.uint8).data)
        return [_VERSION, name, self._values.dtype.str, *self._values.shape, digest.hexdigest()]


def _arrays(part: Any) -> Iterator[Any]:
    if isinstance(part, np.ndarray):
        yield part
    elif isinstance(part, tuple | list):
        for child in part:
            yield from _arrays(child)


def _outline(part: Any) -> Any:
    """`part` as JSON, with a mark in place of each of its `_arrays`."""
    if isinstance(part, tuple | list):
        return [type(part).__name__, *map(_outline, part)]
    return "array" if isinstance(part, np.ndarray) else part


def _assemble(outline: Any, arrays: Iterator[Any]) -> Any:
    if isinstance(outline, list):
        children = [_assemble(child, arrays) for child in outline[1:]]
        return children if outline[0] == "list" else _PARTS[outline[0]](*children)
    return next(arrays) if outline == "array" else outline


def _load(path: Path, stamp: Any) -> Stages | None:
    try:
        arrays, document = arrayfile.load(path)
    except (OSError, Damaged):
        return None
    if not isinstance(document, dict) or document.get("stamp") != stamp:
        return None
    stages: Stages = _assemble(document["outline"], iter(arrays.values()))
    return stages


def _save(path: Path, stages: Stages, stamp: Any) -> None:
    draft = path.with_name(f"{path.name}.{secrets.token_hex(8)}.tmp")
    arrays = {str(number): array for number, array in enumerate(_arrays(stages))}
    with suppress(OSError):  # stages can always be built again
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            arrayfile.save(draft, arrays, {"stamp": stamp, "outline": _outline(stages)})
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
