import io

import numpy as np
import pytest

from labkin.errors import InvalidInput
from labkin.tables import read_table

X = np.arange(6).reshape(3, 2)


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


@pytest.mark.parametrize(
    ("stored", "kept"), [("u1", "f4"), ("i2", "f4"), (">f4", "f4"), ("i4", "f8"), ("f8", "f8")]
)
def test_npy_keeps_its_precision(stored, kept):
    table = read_table(saved(np.save, np.asfortranarray(X.astype(stored))))
    np.testing.assert_array_equal(table.values, X.astype(kept), strict=True)
    assert table.values.flags.c_contiguous


def test_npz_vectors_label_the_matrix():
    data = saved(np.savez_compressed, X=X, y=[0, 1, 0], sample_ids=list("abc"), genes=["g", "h"])
    table = read_table(data)
    assert (table.sample_ids, table.feature_names) == (["a", "b", "c"], ["g", "h"])
    assert table.metadata[1] == {"y": 1}


def test_several_matrices_need_a_layer():
    data = saved(np.savez, train=X, test=X[:2])
    with pytest.raises(InvalidInput, match="`layer`"):
        read_table(data)
    assert len(read_table(data, layer="test").values) == 2


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (saved(np.save, X.astype(object)), "never loaded"),
        (saved(np.save, X * 1j), "complex"),
        (saved(np.save, np.ones((2, 2, 2))), "two dimensions"),
        (saved(np.save, np.array([[1, np.inf]])), "Feature '1' of sample '0'.*infinity"),
        (saved(np.save, np.ones((90, 90)))[:500], "cut short"),
    ],
    ids=["objects", "complex", "cube", "infinity", "truncated"],
)
def test_bad_arrays(data, message):
    with pytest.raises(InvalidInput, match=message):
        read_table(data)
