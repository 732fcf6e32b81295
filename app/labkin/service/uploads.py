"""From an uploaded file to a table, without stalling queries."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from labkin.errors import TooLarge
from labkin.service.child import run_in_child
from labkin.settings import Settings
from labkin.store.segments import ValueFile
from labkin.tables import read_metadata, read_table
from labkin.tables.blocks import Progress
from labkin.tables.options import ReadLimits, ReadOptions
from labkin.tables.table import Record, Table

if TYPE_CHECKING:  # the children that parse import this module, and need no search engine
    from labkin.service.server import Server

T = TypeVar("T")

SMALL_BYTES = 1 << 20  # held in memory, and parsed within a few milliseconds
_BYTES_PER_CELL = 24  # a float64, and two more while it is parsed and filled
_GROWTH = 6  # memory while parsing, over the file's size


@dataclass(frozen=True)
class Upload:
    """A request's file: its bytes if it is small, or else where it was saved."""

    source: bytes | Path
    options: ReadOptions

    def joining(self, *, zeros_missing: bool) -> "Upload":
        """Unless told otherwise, zero means here what it meant when the dataset was made."""
        if self.options.zeros or not zeros_missing:
            return self
        return replace(self, options=self.options.model_copy(update={"zeros": "missing"}))


def read_limits(settings: Settings) -> ReadLimits:
    return ReadLimits(
        max_upload_bytes=settings.max_upload_bytes,
        max_features=settings.max_features,
        max_samples=settings.max_samples,
        max_cells=settings.memory_budget // _BYTES_PER_CELL,
        max_json_depth=settings.max_json_depth,
    )


@contextmanager
def parsed(
    server: "Server", upload: Upload, known_features: Collection[str] = ()
) -> Iterator[Table]:
    """The upload's table, with its memory reserved for as long as it is in use."""
    source = upload.source
    keywords = _keywords(server, upload) | {"known_features": known_features}
    size = len(source) if isinstance(source, bytes) else source.stat().st_size
    need = size * _GROWTH
    if isinstance(source, bytes):
        with server.memory.reserve(need):
            if table := _read_if_small(read_table, source, keywords):
                yield table
                return
        need = server.settings.memory_budget // 2  # compressed or sparse: its size says nothing
    keywords["known_features"] = frozenset(known_features)  # a dict's keys cannot go to a child
    with server.memory.reserve(need), server.store.scratch.path() as path:
        rest = run_in_child(partial(_parse, source, keywords, path), server.settings)
        cells = ValueFile.load(path)
        yield Table(values=cells.values, limits=cells.limits, **rest)


def parsed_metadata(
    server: "Server", upload: Upload, known_ids: Collection[str]
) -> dict[str, Record]:
    """Each sample's record in the upload."""
    source, keywords = upload.source, _keywords(server, upload) | {"known_ids": known_ids}
    if isinstance(source, bytes) and (records := _read_if_small(read_metadata, source, keywords)):
        return records
    return run_in_child(partial(_parse_metadata, source, keywords), server.settings)


def _keywords(server: "Server", upload: Upload) -> dict[str, Any]:
    return upload.options.model_dump(exclude_unset=True) | {"limits": read_limits(server.settings)}


def _read_if_small(read: Callable[..., T], source: bytes, keywords: dict[str, Any]) -> T | None:
    limits: ReadLimits = keywords["limits"]
    tight = replace(
        limits,
        max_upload_bytes=min(limits.max_upload_bytes, 16 * SMALL_BYTES),
        max_cells=min(limits.max_cells, 2 * SMALL_BYTES),
    )
    keywords = {**keywords, "limits": tight}
    try:
        return read(source, **keywords)
    except TooLarge:
        return None


def _parse_metadata(
    source: bytes | Path, keywords: dict[str, Any], _: Progress
) -> dict[str, Record]:
    return read_metadata(source, **keywords)


def _parse(
    source: bytes | Path, keywords: dict[str, Any], target: Path, _: Progress
) -> dict[str, Any]:
    """Hand the values over as a file to map, and return the rest of the table."""
    table = read_table(source, **keywords)
    ValueFile(table.values, table.limits).save(target)
    names = ("sample_ids", "feature_names", "metadata", "annotations", "reading")
    return {name: getattr(table, name) for name in names}
