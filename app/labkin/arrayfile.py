"""The format of every file that labkin stores: a JSON document, then arrays that map in place."""

import mmap
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from xxhash import xxh3_64

from labkin.errors import Damaged

Arrays = Mapping[str, NDArray[Any]]

FORMAT = 1
_MAGIC = b"LABKIN"
_PREAMBLE = struct.Struct("<6sHQQ")  # magic, format, checksum of the rest, length of the header
_ALIGNMENT = 64  # a cache line, so that vector loads never straddle two
_MAP_FROM = 1 << 20  # a map holds a descriptor, which thousands of small files would exhaust


def save(path: Path, arrays: Arrays, document: Any = None) -> None:
    """Write numeric `arrays` and a JSON `document` to `path`."""
    layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    header = orjson.dumps({"arrays": layout, "document": document})
    checksum = xxh3_64(header)
    with path.open("wb") as file:
        file.write(bytes(_PREAMBLE.size) + header)
        for array in arrays.values():
            padding = bytes(-file.tell() % _ALIGNMENT)
            for part in padding, np.ascontiguousarray(array).reshape(-1).view(np.uint8).data:
                file.write(part)
                checksum.update(part)
        file.seek(0)
        file.write(_PREAMBLE.pack(_MAGIC, FORMAT, checksum.intdigest(), len(header)))


def load(path: Path) -> tuple[dict[str, NDArray[Any]], Any]:
    """Return the read-only arrays and the document that `save` wrote, after checking them."""
    with path.open("rb") as file:
        large = path.stat().st_size >= _MAP_FROM
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if large else file.read()
    preamble = data[: _PREAMBLE.size].ljust(_PREAMBLE.size)
    magic, version, checksum, length = _PREAMBLE.unpack(preamble)
    if magic == _MAGIC and version > FORMAT:
        raise Damaged(f"The stored file {path.name} was written by a newer labkin; upgrade.")
    found = xxh3_64()
    found.update(memoryview(data)[_PREAMBLE.size :])  # unlike the constructor, frees the GIL
    damaged = Damaged(f"The stored file {path.name} is damaged; restore it from a backup.")
    if magic != _MAGIC or found.intdigest() != checksum:
        raise damaged
    offset = _PREAMBLE.size + length
    try:
        header = orjson.loads(data[_PREAMBLE.size : offset])
    except ValueError:
        raise damaged from None
    arrays: dict[str, NDArray[Any]] = {}
    for name, (dtype, shape) in header["arrays"].items():
        offset += -offset % _ALIGNMENT
        arrays[name] = np.ndarray(shape, dtype, data, offset)
        offset += arrays[name].nbytes
    return arrays, header["document"]
