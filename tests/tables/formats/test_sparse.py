import shutil

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from labkin.errors import InvalidInput, TooLarge
from labkin.tables import read_table

COUNTS = np.array([[0, 2], [3, 0], [0, 5]])


def test_a_triplet_in_a_folder_or_an_archive(tmp_path):
    (folder := tmp_path / "run").mkdir()
    scipy.io.mmwrite(folder / "GSM1_matrix.mtx", scipy.sparse.coo_array(COUNTS))
    (folder / "GSM1_barcodes.tsv").write_text("AAA\nCCC\n")
    (folder / "GSM1_genes.tsv").write_text("E1\tTP53\nE2\tMYC\nE3\tMYC\n")
    archives = [shutil.make_archive(folder, kind, tmp_path, "run") for kind in ("zip", "gztar")]
    for source in (folder, *archives):
        table = read_table(source)
        assert (table.sample_ids, table.values.tolist()) == (["AAA", "CCC"], COUNTS.T.tolist())
        assert table.annotations["symbol"] == ["TP53", "MYC", "MYC"]
    with pytest.raises(InvalidInput, match="samples_in"):
        read_table(folder / "GSM1_matrix.mtx")


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_scipys_npz(tmp_path, layout):
    scipy.sparse.save_npz(tmp_path / "a.npz", scipy.sparse.coo_array(COUNTS).asformat(layout))
    assert read_table(tmp_path / "a.npz").values.tolist() == COUNTS.tolist()


def test_a_vast_empty_matrix_is_refused_before_it_is_made():
    data = b"%%MatrixMarket matrix coordinate real general\n900000 900000 1\n1 1 1\n"
    with pytest.raises(TooLarge, match="LABKIN_MEMORY_BUDGET"):
        read_table(data, samples_in="rows")
