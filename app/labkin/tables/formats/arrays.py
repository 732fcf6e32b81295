"""Bare matrices: nested lists, NumPy's npy and npz."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from labkin.errors import InvalidInput
from labkin.tables import rules
from labkin.tables.cells import Notation, parse_matrix
from labkin.tables.draft import Axis, Draft, Request, as_floats
from labkin.tables.metadata import unknown
from labkin.tables.sources import File, Members, size_of
from labkin.tables.texts import label, listed, scalar

Shape = tuple[int, ...]


def from_lists(rows: Sequence[Any], request: Request) -> Draft:
    if not len(rows):
        raise InvalidInput("The table is empty: it has no samples.")
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list | tuple | np.ndarray):
            raise InvalidInput(
                f"Row {number} is {repr(row)[:40]}, not a list. A table is a list of rows, such as "
                "[[1, 2], [3, 4]]."
            )
        if len(row) != len(rows[0]):
            raise InvalidInput(
                f"Row {number} has {len(row)} values where row 1 has {len(rows[0])}."
            )
    samples_in = request.options.samples_in or "rows"
    request.check_shape(len(rows), len(rows[0]), samples_in)
    notation = Notation(request.options.decimal, request.options.missing_values or ())
    values, limits = parse_matrix(rows, lambda row, at: f"Row {row + 1}, value {at + 1}", notation)
    return Draft(values, limits=limits, samples_in=samples_in)


def from_array(array: NDArray[Any], request: Request) -> Draft:
    if array.ndim != 2:
        raise InvalidInput(
            f"The array has shape {array.shape}; a table has two dimensions, samples and features."
        )
    if array.dtype.kind in "OU":
        return from_lists(array.tolist(), request)
    samples_in = request.options.samples_in or "rows"
    request.check_shape(array.shape[0], array.shape[1], samples_in)
    values = as_floats(array)
    if isinstance(values, np.ma.MaskedArray):
        values = values.filled(np.nan)
    return Draft(np.asarray(values), samples_in=samples_in)


def _npy_header(file: File) -> tuple[Shape, np.dtype[Any]]:
    first = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)
    return shape, dtype


def _load_npy(file: File, request: Request) -> NDArray[Any]:
    size = size_of(file)
    shape, dtype = _npy_header(file)
    if dtype.hasobject:
        raise InvalidInput(
            "The array holds pickled Python objects, which are never loaded. Save numbers or text."
        )
    if len(shape) == 2:
        request.check_shape(shape[0], shape[1], request.options.samples_in or "rows")
    if math.prod(shape) * max(1, dtype.itemsize) > size:
        raise InvalidInput(f"The file is cut short: it is too small for its shape, {shape}.")
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def read_npy(file: File, request: Request) -> Draft:
    return from_array(_load_npy(file, request), request)


def read_npz(members: Members, request: Request) -> Draft:
    files = {name.removesuffix(".npy"): member() for name, member in members.items()}

    def load(name: str) -> NDArray[Any]:
        return _load_npy(files[name], request)

    if files.keys() >= {"format", "shape", "data"}:
        from labkin.tables.formats.sparse import from_saved_sparse

        return from_saved_sparse({name: load(name) for name in files}, request)
    headers = {name: _npy_header(file) for name, file in files.items()}
    shapes = {name: shape for name, (shape, dtype) in headers.items() if not dtype.hasobject}
    matrices = [name for name, (shape, dtype) in headers.items() if dtype.kind not in "US"]
    name = choose_matrix({name: headers[name][0] for name in matrices}, request)
    return with_vectors(from_array(load(name), request), name, shapes, load)


def choose_matrix(shapes: Mapping[str, Shape], request: Request) -> str:
    """The variable that `layer` names, or the only matrix, or the one with a usual name."""
    if (layer := request.options.layer) is not None:
        if layer not in shapes:
            raise unknown("layer", layer, shapes)
        return layer
    planes = [name for name, shape in shapes.items() if len(shape) == 2]
    matrices = [name for name in planes if min(shapes[name]) > 1] or planes or list(shapes)
    usual = [name for name in matrices if rules.MATRIX_VARIABLE.fullmatch(name)]
    for candidates in (matrices, usual):
        if len(candidates) == 1:
            return candidates[0]
    if not matrices:
        raise InvalidInput("The file holds no matrix of numbers.")
    raise InvalidInput(f"The file holds several matrices: {listed(matrices, 20)}. Set `layer`.")


def with_vectors(
    draft: Draft, matrix: str, shapes: Mapping[str, Shape], load: Callable[[str], NDArray[Any]]
) -> Draft:
    """Take the variables with one item a sample or a feature as their labels and fields."""
    rows_first = draft.samples_in == "rows"
    samples, features = (draft.rows, draft.columns) if rows_first else (draft.columns, draft.rows)
    n_samples, n_features = draft.values.shape if rows_first else draft.values.shape[::-1]
    for name, shape in shapes.items():
        size, words = math.prod(shape), rules.plain(name.rpartition(".")[2])
        if name == matrix or size != max(shape, default=0):
            continue
        names_features = rules.FEATURE_VARIABLE.fullmatch(words)
        if size == n_features and (names_features or size != n_samples):
            _add(features, name, load(name), bool(names_features))
        elif size == n_samples:
            _add(samples, name, load(name), any(p.fullmatch(words) for p in rules.SAMPLE_ID[:3]))
    draft.reading["layer"] = matrix
    return draft


def _add(axis: Axis, name: str, vector: NDArray[Any], labels: bool) -> None:
    if labels and axis.labels is None:
        axis.labels = list(map(label, vector.ravel()))
    else:
        axis.fields[name] = list(map(scalar, vector.ravel()))
