import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from labkin.errors import TooLarge
from labkin.tables import read_table
from labkin.tables.options import ReadLimits

X = np.array([[1.5, 0], [0, 2], [3, 4]])


@pytest.mark.parametrize("layout", [np.array, scipy.sparse.csc_array])
@pytest.mark.parametrize("nested", [False, True])
def test_version_5(tmp_path, layout, nested):
    variables = {"X": layout(X), "Y": [[1], [2], [1]], "genes": np.array(["g", "hh"], object)}
    scipy.io.savemat(tmp_path / "a", {"s": variables} if nested else variables, do_compression=True)
    table = read_table((tmp_path / "a").read_bytes())
    assert (table.values.tolist(), table.feature_names) == (X.tolist(), ["g", "hh"])
    assert list(table.metadata[1].values()) == [2]


def test_version_4_is_known_by_its_name(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"X": X}, format="4")
    assert read_table(tmp_path / "a.mat").values.tolist() == X.tolist()


def test_version_7_3(tmp_path):
    with h5py.File(tmp_path / "a", "w", userblock_size=512) as file:
        file["X"], file["Y"] = X.T, [[1.0, 2, 1]]
        for name in ("s1", "s2", "s3"):
            file[f"#refs#/{name}"] = np.array([[ord(letter)] for letter in name], np.uint16)
            file[f"#refs#/{name}"].attrs["MATLAB_class"] = b"char"
        file["ids"] = np.array([[text.ref for text in file["#refs#"].values()]], h5py.ref_dtype)
        file["ids"].attrs["MATLAB_class"] = b"cell"
    table = read_table(b"MATLAB 7.3 MAT-file".ljust(512) + (tmp_path / "a").read_bytes()[512:])
    assert (table.values.tolist(), table.sample_ids) == (X.tolist(), ["s1", "s2", "s3"])
    assert table.metadata[1] == {"Y": 2}


def test_compressed_variables_count_towards_the_limit(tmp_path):
    scipy.io.savemat(tmp_path / "a", {"X": np.zeros((200, 200))}, do_compression=True)
    with pytest.raises(TooLarge):
        read_table(tmp_path / "a", limits=ReadLimits(max_upload_bytes=100_000))
