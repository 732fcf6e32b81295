"""Sparse matrices: Matrix Market, alone or as a 10x triplet, and SciPy's npz."""

import io
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
from numpy.typing import NDArray

from labkin.errors import InvalidInput
from labkin.tables.draft import Axis, Draft, Request, as_floats
from labkin.tables.options import SamplesIn
from labkin.tables.sources import Members, peek, size_of

_EXACT_IN_FLOAT32 = 1 << 24


def from_sparse(matrix: Any, request: Request, samples_in: SamplesIn) -> Draft:
    """Absent entries are zeros. Counts are float32 where that holds them exactly."""
    request.check_shape(matrix.shape[0], matrix.shape[1], samples_in)
    if hasattr(matrix, "check_format"):
        matrix.check_format()  # SciPy's kernels trust the indices
    matrix = scipy.sparse.coo_array(matrix)
    counts = matrix.dtype.kind in "iu" and np.abs(matrix.data).max(initial=0) <= _EXACT_IN_FLOAT32
    matrix.data = matrix.data.astype(np.float32) if counts else as_floats(matrix.data)
    return Draft(matrix.toarray("C" if samples_in == "rows" else "F"), samples_in=samples_in)


def from_saved_sparse(arrays: Mapping[str, NDArray[Any]], request: Request) -> Draft:
    layout, shape = arrays["format"].astype(str).item(), tuple(arrays["shape"].tolist())
    if layout not in ("csr", "csc", "coo"):
        raise InvalidInput(f"The sparse matrix is in {layout} form. Save it as csr, csc or coo.")
    if layout == "coo":
        matrix = scipy.sparse.coo_array((arrays["data"], (arrays["row"], arrays["col"])), shape)
    else:
        parts = arrays["data"], arrays["indices"], arrays["indptr"]
        matrix = getattr(scipy.sparse, f"{layout}_array")(parts, shape)
    return from_sparse(matrix, request, request.options.samples_in or "rows")


def read_triplet(members: Members, request: Request) -> Draft:
    """`members` are the matrix and then the files beside it."""
    file = next(iter(members.values()))()
    size = size_of(file)
    data = peek(file, size)
    n_rows, n_columns, n_entries, *_ = scipy.io.mminfo(io.BytesIO(data))
    barcodes, genes = _lines(members, "barcodes"), _lines(members, "features|genes|peaks")
    samples_in = request.options.samples_in or _orientation(
        n_rows, n_columns, barcodes, genes, data
    )
    request.check_shape(n_rows, n_columns, samples_in)
    if n_entries > size:
        raise InvalidInput(f"The file is cut short: it is too small for {n_entries:,} entries.")
    draft = from_sparse(scipy.io.mmread(io.BytesIO(data)), request, samples_in)
    samples = Axis([line[0] for line in barcodes] or None)
    features = Axis([line[0] for line in genes] or None)
    for at, name in enumerate(("symbol", "type"), 1):
        if genes and all(len(line) > at for line in genes):
            features.fields[name] = [line[at] for line in genes]
    draft.rows, draft.columns = (samples, features) if samples_in == "rows" else (features, samples)
    return draft


def _lines(members: Members, stems: str) -> list[list[str]]:
    for name, member in members.items():
        if re.search(rf"(?i)({stems})\.(tsv|txt|bed)", name):
            return [line.split("\t") for line in member().read().decode().splitlines() if line]
    return []


def _orientation(
    n_rows: int, n_columns: int, barcodes: list[list[str]], genes: list[list[str]], data: bytes
) -> SamplesIn:
    if barcodes or genes:
        return "rows" if n_rows != n_columns == len(genes) else "columns"
    if b"%metadata_json" in data[:200]:  # Cell Ranger's mark
        return "columns"
    raise InvalidInput(
        f"The matrix has {n_rows:,} rows and {n_columns:,} columns, and no barcodes.tsv or "
        "features.tsv beside it. Send all three in a zip, or set `samples_in`."
    )
