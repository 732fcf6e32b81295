"""From a file or an object in memory to a `Table`."""

import io
import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from labkin.errors import InvalidInput, LabkinError
from labkin.tables.draft import Draft, Request, finish
from labkin.tables.formats.arrays import from_array, from_lists
from labkin.tables.metadata import unknown
from labkin.tables.options import DEFAULT_LIMITS, ReadLimits, ReadOptions
from labkin.tables.sources import File, Members, Unpacker, peek
from labkin.tables.table import Table
from labkin.tables.texts import listed

Source = str | os.PathLike[str] | bytes

# Each format's reader, imported when it is needed.
_READERS = {
    "csv": "grid.read_delimited",
    "tsv": "grid.read_delimited",
    "json": "formats.records.read_json",
    "workbook": "formats.workbooks.read_workbook",
    "parquet": "formats.frames.read_parquet",
    "npy": "formats.arrays.read_npy",
    "npz": "formats.arrays.read_npz",
    "mat": "formats.matlab.read_mat",
    "h5ad": "formats.h5ad.read_h5ad",
    "mtx": "formats.sparse.read_triplet",
    "gct": "formats.expression.read_gct",
    "geo": "formats.expression.read_geo",
    "arff": "formats.arff.read_arff",
    "jcamp": "formats.jcamp.read_jcamp",
}
_BINARY = {
    "npy": rb"\x93NUMPY",
    "parquet": rb"PAR1[\x00-\x1f]",
    "mat": rb"MATLAB \d\.\d MAT-file",
    "h5ad": rb"\x89HDF\r\n",
    "workbook": rb"\xd0\xcf\x11\xe0",
}
_TEXT = {
    "json": rb'\s*((```|//).*\s*)?(\{\s*["}]|\[\s*([\[\]{"]|(-?[\d.]+|null)\s*(,|\]\s*$)))',
    "mtx": rb"%%MatrixMarket",
    "gct": rb'"?#1\.[23]\b',
    "geo": rb'\s*"?!(Series_|Sample_|series_matrix_table_begin)',
    "jcamp": rb"(?i)\s*##\s*(TITLE|JCAMP-?DX)\s*=",
    "arff": rb"(?i)(\s*+%.*+)*+\s*+@relation\s",
}
_REFUSED = {
    rb"(?s).{0,1000}<(indexed)?mz(ML|XML|Data)\b|\x01\xa1F\x00i\x00n\x00": (
        "This is a raw mass spectrometry run (such as mzML): peak lists, not a table of samples. "
        "Pick and align the peaks of all runs in MZmine, XCMS, MS-DIAL or MaxQuant, and export "
        "the feature table as CSV."
    ),
    rb"\x80[\x02-\x05]": "This is a Python pickle, which is never loaded. Save CSV or Parquet.",
    rb"RD[XA]\d\n|X\n\x00\x00": "This is an R data file. Export the table with write.csv.",
    rb"FCS\d\.\d": "This is a flow cytometry run. Export a table of samples as CSV.",
    rb"%PDF|\x89PNG|\xff\xd8\xff|II\*\x00": "This is a document or an image. Export CSV instead.",
    rb"(?i)\s*<(\?xml|!doctype|html|table)": "This is XML or HTML. Save the table as CSV or xlsx.",
}
_GUESSED_ENCODING = (
    "The text is not Unicode, and was read as Western European (Windows-1252). If names look "
    "garbled, set `encoding`, such as cp1250, cp1251, gb18030 or shift_jis."
)
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_START = 1 << 16


class Opened(NamedTuple):
    """An upload with its wrappings off: one file, or the members that make up one table."""

    format: str
    content: Any
    reading: dict[str, Any]


def read_table(
    source: Source,
    *,
    limits: ReadLimits = DEFAULT_LIMITS,
    known_features: Collection[str] = (),
    **options: Any,
) -> Table:
    """Read a table of samples from a path or from a file's bytes.

    Args:
        source: a file in any format of docs/files.md, or the folder of a 10x triplet.
        limits: input past one raises `TooLarge`.
        known_features: an existing dataset's feature names, which settle the orientation and
            which columns are features.
        options: the fields of `ReadOptions`.

    Raises:
        InvalidInput: the message names the cause and the option that resolves it.
    """
    request = Request(ReadOptions.checked(options), limits, known_features)
    if isinstance(source, str | os.PathLike):
        request = request.assuming(filename=Path(source).name)
    with open_source(source, request) as opened:
        module, _, function = _READERS[opened.format].rpartition(".")
        read: Callable[[Any, Request], Draft]
        read = getattr(import_module(f"labkin.tables.{module}"), function)
        draft = read(opened.content, request)
        draft.reading = {"format": opened.format} | opened.reading | draft.reading
        if opened.reading.get("encoding") == "cp1252" and request.options.encoding is None:
            draft.warn("encoding", _GUESSED_ENCODING)
        return finish(draft, request)


def as_table(data: Any) -> Table:
    """A `Table`, a 2-D array, nested lists or a data frame, with samples in rows, as a `Table`."""
    if isinstance(data, Table):
        return data
    request = Request(limits=ReadLimits(*[1 << 62] * 4))  # it is in memory already
    if hasattr(data, "columns"):
        from labkin.tables.formats.frames import from_frame

        draft = from_frame(data, request)
    elif isinstance(data, list | tuple):
        draft = from_lists(data, request)
    else:
        draft = from_array(
            data.toarray() if hasattr(data, "toarray") else np.asanyarray(data), request
        )
    draft.reading["format"] = "array"
    return finish(draft, request)


@contextmanager
def open_source(source: Source, request: Request) -> Iterator[Opened]:
    """Libraries fail on damaged files in their own ways; here that becomes `InvalidInput`."""
    what = "The file"
    try:
        with Unpacker(request.limits) as unpacker:
            opened = _open(source, unpacker, request.options)
            what = f"The {opened.format} file"
            request.options.check_apply(opened.format)
            if request.options.member and "member" not in opened.reading:
                raise InvalidInput("`member` applies only to an archive or a folder. Leave it out.")
            yield opened
    except (LabkinError, MemoryError):
        raise
    except UnicodeDecodeError:
        raise InvalidInput(f"{what} mixes text encodings. Set `encoding`.") from None
    except Exception as error:
        cause = str(error)[:200] or type(error).__name__
        raise InvalidInput(f"{what} cannot be read ({cause}). Is it complete?") from error


def _open(source: Source, unpacker: Unpacker, options: ReadOptions) -> Opened:
    if isinstance(source, bytes | bytearray | memoryview):
        return _open_file(unpacker.admit(io.BytesIO(source)), unpacker, options)
    path = Path(source)
    if not path.exists():
        raise InvalidInput(f"There is no file {str(path)!r}.")

    def admit(path: Path) -> File:
        return unpacker.admit(path.open("rb"))

    if not path.is_dir():
        return _open_file(admit(path), unpacker, options)
    members: Members = {one.name: partial(admit, one) for one in path.iterdir() if one.is_file()}
    return _open_members(members, unpacker, options)


def _open_file(file: File, unpacker: Unpacker, options: ReadOptions, inner: bool = False) -> Opened:
    file = unpacker.decompressed(file)
    if (members := unpacker.members(file)) is not None:
        if not _WORKBOOK_PARTS.isdisjoint(members):
            return Opened("workbook", file, {})
        if members and all(name.endswith(".npy") for name in members):
            return Opened("npz", members, {})
        if inner:
            raise InvalidInput("The archive holds another archive. Send the inner one.")
        return _open_members(members, unpacker, options)
    start = peek(file, _START)
    format = options.format or _recognise(start, _BINARY)
    if format is None and (refusal := next((r for r in _REFUSED if re.match(r, start)), None)):
        raise InvalidInput(_REFUSED[refusal])
    if format is None and (options.filename or "").lower().endswith(".mat") and b"\0" in start[:4]:
        format = "mat"  # version 4 has no signature
    if format in _BINARY:
        return Opened(format, file, {})
    file, encoding = unpacker.as_utf8(file, options.encoding)
    start = peek(file, _START)
    if len(re.findall(rb"[\x00-\x08]", start[:1024])) > 8:
        raise InvalidInput("The file is not in a format that labkin reads. Export it as CSV.")
    format = format or _recognise(start, _TEXT) or "csv"
    content = {"matrix.mtx": lambda: file} if format == "mtx" else file
    return Opened(format, content, {"encoding": encoding})


def _recognise(start: bytes, signatures: dict[str, bytes]) -> str | None:
    return next((name for name, pattern in signatures.items() if re.match(pattern, start)), None)


def _open_members(members: Members, unpacker: Unpacker, options: ReadOptions) -> Opened:
    def decompressed(name: str) -> File:
        return unpacker.decompressed(members[name]())

    names = [name for name in members if not re.match(r"(?i)(.*/)?(readme|licen[cs]e|\.)", name)]
    matrices = [name for name in names if ".mtx" in name.lower()]
    if options.member is not None and options.member not in members:
        raise unknown("member", options.member, members)
    candidates = [options.member] if options.member else matrices or names
    if not candidates:
        raise InvalidInput("The archive or folder is empty.")
    if len(candidates) > 1:
        raise InvalidInput(f"There are several files: {listed(candidates, 20)}. Set `member`.")
    name = candidates[0]
    if name in matrices:
        prefix = re.sub(r"(?i)[^/_]*\.mtx.*", "", name)
        own = [one for one in names if one.startswith(prefix) and one not in matrices]
        parts = {one: partial(decompressed, one) for one in [name, *own]}
        return Opened("mtx", parts, {"member": name})
    opened = _open_file(members[name](), unpacker, options, inner=True)
    return opened._replace(reading=opened.reading | {"member": name})
