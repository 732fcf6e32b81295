"""The format of every file that labkin stores: a JSON document, then arrays that map in place."""

import mmap
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from labkin.errors import Damaged

Arrays = Mapping[str, NDArray[Any]]

FORMAT = 1
_MAGIC = b"LABKIN"
_PREAMBLE = struct.Struct("<6sHQ")  # magic, format, length of the header
_ALIGNMENT = 64  # a cache line, so that vector loads never straddle two
_MAP_FROM = 1 << 20  # a map holds a descriptor, which thousands of small files would exhaust


def save(path: Path, arrays: Arrays, document: Any = None) -> None:
    """Write numeric `arrays` and a JSON `document` to `path`."""
    layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    header = orjson.dumps({"arrays": layout, "document": document})
    with path.open("wb") as file:
        file.write(_PREAMBLE.pack(_MAGIC, FORMAT, len(header)) + header)
        for array in arrays.values():
            file.write(bytes(-file.tell() % _ALIGNMENT))
            file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def load(path: Path) -> tuple[dict[str, NDArray[Any]], Any]:
    """Return the read-only arrays and the document that `save` wrote."""
    with path.open("rb") as file:
        large = path.stat().st_size >= _MAP_FROM
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if large else file.read()
    try:
        magic, version, length = _PREAMBLE.unpack_from(data)
        if magic != _MAGIC or version > FORMAT:
            raise Damaged(f"{path.name} is not in a format that this labkin reads; upgrade labkin.")
        offset = _PREAMBLE.size + length
        header = orjson.loads(data[_PREAMBLE.size : offset])
        arrays: dict[str, NDArray[Any]] = {}
        for name, (dtype, shape) in header["arrays"].items():
            offset += -offset % _ALIGNMENT
            arrays[name] = np.ndarray(shape, dtype, data, offset)
            offset += arrays[name].nbytes
    except (struct.error, ValueError, TypeError) as error:
        raise Damaged(f"{path.name} is cut short or damaged; restore it from a backup.") from error
    return arrays, header["document"]
