"""AnnData's h5ad in all its encodings, and Cell Ranger's h5."""

from typing import Any

import numpy as np
import scipy.sparse

from labkin.errors import InvalidInput
from labkin.tables.draft import Axis, Draft, Request
from labkin.tables.formats.arrays import choose_matrix, from_array
from labkin.tables.formats.hdf5 import Hdf5, is_group
from labkin.tables.formats.sparse import from_sparse
from labkin.tables.metadata import unknown
from labkin.tables.sources import File
from labkin.tables.table import Scalar
from labkin.tables.texts import label, listed, scalar


def read_h5ad(file: File, request: Request) -> Draft:
    hdf5 = Hdf5(file, request)
    with hdf5.root as root:
        if "obs" in root:
            return _anndata(hdf5, root, request)
        if "matrix/barcodes" in root:
            return _cell_ranger(hdf5, root["matrix"], request)
        shapes = {name: node.shape for name, node in root.items() if not is_group(node)}
        if not shapes:
            raise InvalidInput("This HDF5 file is neither h5ad nor Cell Ranger's. Export CSV.")
        draft = from_array(hdf5.load(root[name := choose_matrix(shapes, request)]), request)
        draft.reading["layer"] = name
        return draft


def _anndata(hdf5: Hdf5, root: Any, request: Request) -> Draft:
    paths = {"X": "X", "raw": "raw/X"} | {name: f"layers/{name}" for name in root.get("layers", ())}
    paths = {name: path for name, path in paths.items() if path in root}
    layer = request.options.layer or "X"
    if layer not in paths:
        raise unknown("`layer`", layer, paths)
    node = root[paths[layer]]
    if is_group(node):
        attrs = {key.removeprefix("h5sparse_"): value for key, value in node.attrs.items()}
        layout = label(attrs.get("encoding-type", attrs.get("format")))
        draft = _sparse(hdf5, node, layout[:3], attrs["shape"], request)
    else:
        request.check_shape(node.shape[0], node.shape[-1], request.options.samples_in or "rows")
        draft = from_array(hdf5.load(node), request)
    draft.rows = _frame(hdf5, root["obs"])
    draft.columns = _frame(hdf5, root["raw/var" if paths[layer] == "raw/X" else "var"])
    draft.reading["layer"] = layer
    if others := [name for name in paths if name != layer]:
        draft.reading["advice"] = [f"`layer` can choose another matrix: {listed(others)}."]
    return draft


def _sparse(hdf5: Hdf5, node: Any, layout: str, shape: Any, request: Request) -> Draft:
    samples_in = request.options.samples_in or "rows"
    shape = tuple(map(int, shape))
    request.check_shape(shape[0], shape[1], samples_in)
    parts = tuple(hdf5.load(node[part]) for part in ("data", "indices", "indptr"))
    build = {"csr": scipy.sparse.csr_array, "csc": scipy.sparse.csc_array}[layout]
    return from_sparse(build(parts, shape), request, samples_in)


def _cell_ranger(hdf5: Hdf5, node: Any, request: Request) -> Draft:
    request = request.assuming(samples_in="columns")
    draft = _sparse(hdf5, node, "csc", hdf5.load(node["shape"]), request)
    draft.columns = Axis(list(map(label, hdf5.load(node["barcodes"]))))
    draft.rows = Axis(list(map(label, hdf5.load(node["features/id"]))))
    for name, key in (("symbol", "features/name"), ("type", "features/feature_type")):
        draft.rows.fields[name] = _column(hdf5, node[key])
    draft.reading["dialect"] = "Cell Ranger"
    return draft


def _frame(hdf5: Hdf5, node: Any) -> Axis:
    if is_group(node):
        names = [label(node.attrs["_index"]), *map(label, node.attrs.get("column-order", ()))]
        columns = [_column(hdf5, node[name]) for name in names]
    else:  # before anndata 0.7: one record array, with the categories under uns
        records = hdf5.load(node)
        names = list(records.dtype.names or ())
        columns = [
            _decode(hdf5, records[name], node.file.get(f"uns/{name}_categories")) for name in names
        ]
    if len(set(map(len, columns))) > 1:
        raise InvalidInput(f"The columns of {node.name} differ in length.")
    return Axis(list(map(label, columns[0])), dict(zip(names[1:], columns[1:], strict=True)))


def _column(hdf5: Hdf5, node: Any) -> list[Scalar]:
    if not is_group(node):
        categories = node.attrs.get("categories")
        return _decode(hdf5, hdf5.load(node), node.file[categories] if categories else None)
    if "codes" in node:
        return _decode(hdf5, hdf5.load(node["codes"]), node["categories"])
    cells = zip(_column(hdf5, node["values"]), hdf5.load(node["mask"]), strict=True)
    return [None if masked else cell for cell, masked in cells]


def _decode(hdf5: Hdf5, cells: np.ndarray[Any, Any], categories: Any) -> list[Scalar]:
    if categories is None:
        return list(map(scalar, cells.tolist()))
    values = [*_column(hdf5, categories), None]  # the code -1 is missing
    return [values[code] for code in cells.tolist()]
