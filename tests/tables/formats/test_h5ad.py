import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from labkin.errors import InvalidInput, TooLarge
from labkin.tables import read_table

X = np.array([[0, 1.5, 0], [2, 0, 3]], np.float32)


@pytest.mark.parametrize("layout", [np.array, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
def test_what_anndata_writes(tmp_path, layout):
    obs = {"kind": pd.Categorical(["T", None]), "n": pd.array([None, 4]), "ok": [True, False]}
    var = pd.DataFrame({"symbol": list("xyz")}, list("abc"))
    data = anndata.AnnData(layout(X), pd.DataFrame(obs, ["c1", "c2"]), var, layers={"twice": 2 * X})
    data.write_h5ad(tmp_path / "a.h5ad", compression="gzip")
    table = read_table(tmp_path / "a.h5ad")
    np.testing.assert_array_equal(table.values, X, strict=True)
    assert (table.sample_ids, table.feature_names) == (["c1", "c2"], ["a", "b", "c"])
    assert table.metadata == [
        {"kind": "T", "n": None, "ok": True},
        {"kind": None, "n": 4, "ok": False},
    ]
    assert read_table(tmp_path / "a.h5ad", layer="twice").values[1, 2] == 6


def test_cell_rangers_h5(tmp_path):
    matrix = scipy.sparse.csc_array(X.T)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for part in ("data", "indices", "indptr", "shape"):
            file[f"matrix/{part}"] = getattr(matrix, part)
        file["matrix/barcodes"] = [b"AA", b"CC"]
        for part in ("id", "name", "feature_type"):
            file[f"matrix/features/{part}"] = [b"a", b"b", b"c"]
    table = read_table(tmp_path / "a.h5")
    assert (table.sample_ids, table.values.tolist()) == (["AA", "CC"], X.tolist())


def test_other_files_are_never_followed(tmp_path):
    X.tofile(tmp_path / "other")
    with h5py.File(tmp_path / "stored.h5", "w") as file:
        file.create_dataset("X", X.shape, X.dtype, external=[(tmp_path / "other", 0, X.nbytes)])
    with h5py.File(tmp_path / "linked.h5", "w") as file:
        file["X"] = h5py.ExternalLink(tmp_path / "stored.h5", "X")
    for name in ("stored.h5", "linked.h5"):
        with pytest.raises(InvalidInput, match="other files"):
            read_table(tmp_path / name)


def test_a_vast_unwritten_matrix_is_refused(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("X", (20_000, 20_000), "f4", chunks=True)
    with pytest.raises(TooLarge):
        read_table(tmp_path / "a.h5")
