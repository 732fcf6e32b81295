"""MATLAB's mat files: versions 4 to 7 through SciPy, and 7.3, which is HDF5."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
from numpy.typing import NDArray

from labkin.tables.draft import Draft, Request
from labkin.tables.formats.arrays import choose_matrix, from_array, with_vectors
from labkin.tables.formats.hdf5 import Hdf5, is_group
from labkin.tables.formats.sparse import from_sparse
from labkin.tables.sources import File, inflated_size, peek, size_of
from labkin.tables.texts import label

Variables = Iterator[tuple[str, Any]]

_HEADER, _COMPRESSED = 128, 15
_MOST_NESTING = 4


def read_mat(file: File, request: Request) -> Draft:
    read = _hdf5_variables if peek(file, 516)[512:] == b"\x89HDF" else _variables
    variables = dict(read(file, request))
    numeric = {name: one.shape for name, one in variables.items() if one.dtype.kind in "biufc"}
    name = choose_matrix(numeric, request)
    if scipy.sparse.issparse(variables[name]):
        draft = from_sparse(variables[name], request, request.options.samples_in or "rows")
    else:
        draft = from_array(variables[name], request)
    shapes = {key: one.shape for key, one in variables.items() if isinstance(one, np.ndarray)}
    return with_vectors(draft, name, shapes, variables.__getitem__)


def _variables(file: File, request: Request) -> Variables:
    _check_inflation(file, request)
    file.seek(0)
    for name, value in scipy.io.loadmat(file).items():
        if not name.startswith("__"):
            yield from _unpack(name, value)


def _check_inflation(file: File, request: Request) -> None:
    """SciPy inflates each variable whole, so measure them first."""
    size, header = size_of(file), peek(file, _HEADER)
    tag = struct.Struct("<II" if header.endswith(b"IM") else ">II")
    at, total = _HEADER, 0
    while header.startswith(b"MATLAB") and at + tag.size <= size:
        file.seek(at)
        kind, length = tag.unpack(file.read(tag.size))
        for piece in inflated_size(file.read(min(length, size))) if kind == _COMPRESSED else ():
            total += piece
            request.limits.check_bytes(total, size)
        at += tag.size + length


def _unpack(name: str, value: Any) -> Variables:
    """A struct's fields get dotted names, and a cell array of texts or numbers is a vector."""
    if value.dtype.names:
        for field in value.dtype.names if value.size == 1 else ():
            if hasattr(inner := value[field].item(), "dtype"):
                yield from _unpack(f"{name}.{field}", inner)
    elif value.dtype.kind == "U":
        yield name, np.strings.rstrip(value)
    elif value.dtype != object:
        yield name, value
    elif all(np.size(cell) <= 1 for cell in value.flat):
        yield name, np.array([label(cell.item()) if cell.size else "" for cell in value.flat])


def _hdf5_variables(file: File, request: Request) -> Variables:
    hdf5 = Hdf5(file, request)
    with hdf5.root as root:
        yield from _walk(hdf5, root, "")


def _walk(hdf5: Hdf5, group: Any, prefix: str) -> Variables:
    """MATLAB stores columns first, so every array is transposed."""
    for key, node in group.items():
        name, kind = prefix + key, label(node.attrs.get("MATLAB_class"))
        if key.startswith("#") or "MATLAB_empty" in node.attrs:
            continue
        if "MATLAB_sparse" in node.attrs:
            data, rows, starts = (hdf5.load(node[part]) for part in ("data", "ir", "jc"))
            shape = int(node.attrs["MATLAB_sparse"]), len(starts) - 1
            yield name, scipy.sparse.csc_array((data, rows, starts), shape)
        elif is_group(node):
            if name.count(".") < _MOST_NESTING:
                yield from _walk(hdf5, node, f"{name}.")
        elif kind == "cell":
            cells = [_texts(hdf5, group.file[cell]) for cell in hdf5.load(node).flat]
            if all(len(cell) == 1 for cell in cells):
                yield name, np.array([cell[0] for cell in cells])
        elif kind == "char":
            yield name, _texts(hdf5, node)
        elif "MATLAB_object_decode" not in node.attrs:
            yield name, hdf5.load(node).T


def _texts(hdf5: Hdf5, node: Any) -> NDArray[np.str_]:
    if "MATLAB_empty" in node.attrs:
        return np.array([""])
    if label(node.attrs.get("MATLAB_class")) != "char":
        single = not is_group(node) and node.size == 1
        return np.array([label(hdf5.load(node).item())] if single else [], str)
    rows = hdf5.load(node).T.astype("<u2")
    return np.array([row.tobytes().decode("utf-16-le").rstrip() for row in rows])
