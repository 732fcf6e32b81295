"""From paths, arrays, data frames and tables to the bytes of a request."""

import io
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import SpooledTemporaryFile, TemporaryFile
from typing import IO, TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import orjson

from labkin.errors import InvalidInput

if TYPE_CHECKING:
    from labkin.tables.table import Table


class Array(Protocol):
    """A NumPy array, or a pandas or polars frame or series."""

    def __array__(self) -> Any: ...


Data: TypeAlias = (
    "str | os.PathLike[str] | bytes | Array | Table | Sequence[Any] | Mapping[str, Any]"
)
Vector: TypeAlias = "str | Array | Sequence[Any] | Mapping[str, Any]"

_IN_MEMORY = 64 << 20


class Payload(NamedTuple):
    """A file to send, with the reading options that its origin implies."""

    file: IO[bytes]
    options: dict[str, str]


@contextmanager
def payload(data: Data) -> Iterator[Payload]:
    if isinstance(data, str | os.PathLike):
        with _opened(Path(data)) as file:
            yield Payload(file, {"filename": os.fsencode(Path(data).name).decode(errors="replace")})
    elif isinstance(data, bytes):
        yield Payload(io.BytesIO(data), {})
    elif isinstance(data, Sequence | Mapping):
        yield Payload(io.BytesIO(as_json(data)), {})
    else:
        with SpooledTemporaryFile(_IN_MEMORY) as spool:
            yield Payload(spool, _write(data, spool))


def as_metadata(data: Data) -> Data:
    """A data frame as CSV, since metadata is not read from Parquet; anything else as it is."""
    if hasattr(data, "write_csv"):
        return str(data.write_csv()).encode()
    if hasattr(data, "to_csv"):
        return str(data.to_csv(index=has_labels(data))).encode()
    return data


def has_labels(data: Any) -> bool:
    """Whether a pandas frame or series has an index other than the default."""
    return data.index.name is not None or list(data.index) != list(range(len(data)))


def as_json(document: Any) -> bytes:
    """NaN becomes null, which is a missing cell. So would infinity, were it not refused."""
    try:
        text = orjson.dumps(document, _as_builtin, orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise InvalidInput(f"This cannot be sent as JSON: {error.__cause__ or error}.") from None
    if b"null" in text and _has_infinity(document):
        raise InvalidInput("A value is infinite. Give a number, or NaN where it is missing.")
    return text


def as_npy(array: Any) -> bytes:
    file = io.BytesIO()
    _write_array(array, file)
    return file.getvalue()


def is_numeric_array(data: Any) -> bool:
    return getattr(getattr(data, "dtype", None), "kind", "O") in "fiu"


def _as_builtin(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if type(value).__name__ == "NAType":  # pandas's null
        return None
    return list(value)


def _has_infinity(value: Any) -> bool:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float):
        return math.isinf(value)
    if isinstance(value, Mapping):
        return any(map(_has_infinity, value.values()))
    return isinstance(value, list | tuple) and any(map(_has_infinity, value))


def _opened(path: Path) -> IO[bytes]:
    try:
        if path.is_dir():
            return _zipped(path)
        return path.open("rb") if path.is_file() else io.BytesIO(path.read_bytes())  # or a pipe
    except OSError as error:
        name = str(error.filename or path)
        raise InvalidInput(f"Cannot read {name!r:.200}: {error.strerror}.") from None


def _zipped(folder: Path) -> IO[bytes]:
    from zipfile import ZipFile

    file = TemporaryFile()  # noqa: SIM115
    with ZipFile(file, "w", strict_timestamps=False) as archive:
        for path in sorted(folder.iterdir()):
            if path.is_file() and not path.name.startswith("."):
                archive.write(path, path.name)
    return file


def _write(data: Any, file: IO[bytes]) -> dict[str, str]:
    """Write an object in a binary format, and return the reading options that it implies."""
    if hasattr(data, "columns"):
        return {"samples_in": "rows"} | _write_frame(data, file)
    if hasattr(data, "sample_ids"):
        _write_table(data, file)
    elif hasattr(data, "tocsr"):
        from scipy.sparse import save_npz

        save_npz(file, data.tocsr(), compressed=False)
    elif is_numeric_array(data):
        _write_array(data, file)
    elif hasattr(data, "tolist"):
        file.write(as_json(data))
    else:
        raise InvalidInput(
            f"A {type(data).__name__} is not a table. Give a path, bytes, an array, a data frame, "
            "a Table, or lists."
        )
    return {}


def _write_array(array: Any, file: IO[bytes]) -> None:
    import numpy as np

    if hasattr(array, "filled"):  # a masked cell is missing
        array = array.astype(float).filled(np.nan)
    np.save(file, np.asarray(array, order="C"), allow_pickle=False)


def _write_frame(frame: Any, file: IO[bytes]) -> dict[str, str]:
    """As Parquet, so that the server sorts the columns by the rules and options for any file."""
    if hasattr(frame, "write_parquet"):
        frame.write_parquet(file, compression="uncompressed", statistics=False)
        return {}
    from labkin.tables.draft import numbered

    frame = frame.set_axis(numbered(list(map(str, frame.columns))), axis=1)
    if mixed := dict.fromkeys(frame.columns[frame.dtypes == "object"], "string"):
        frame = frame.astype(mixed)  # a Parquet column has one type
    plainly = {"compression": None, "use_dictionary": False, "write_statistics": False}
    frame.to_parquet(file, engine="pyarrow", index=has_labels(frame), **plainly)
    return {} if frame.index.name is None else {"id_column": str(frame.index.name)}


def _write_table(table: "Table", file: IO[bytes]) -> None:
    """Generated labels stay behind: an append must not take them for ids or names."""
    from labkin.tables.export import export_table

    labels = ("sample_ids", "feature_names")
    absent: dict[str, Any] = {one: None for one in labels if table.reading.get(one) == "generated"}
    file.writelines(export_table(replace(table, **absent), "json" if absent else "parquet"))
