import numpy as np
import pytest

from labkin import arrayfile
from labkin.errors import Damaged


@pytest.mark.parametrize("rows", [3, 40_000])
def test_arrays_come_back_equal_and_read_only(tmp_path, rows):
    rng = np.random.default_rng(0)
    arrays = {
        "odd": np.arange(3, dtype=np.uint8),
        "values": rng.normal(size=(rows, 5)),
        "strided": rng.normal(size=(6, 4)).astype(np.float32).T[::2],
        "mask": np.array([True, False]),
        "scalar": np.array(7),
        "empty": np.empty((0, 4)),
    }
    arrayfile.save(tmp_path / "a", arrays, {"name": "é"})
    loaded, document = arrayfile.load(tmp_path / "a")
    assert document == {"name": "é"}
    assert list(loaded) == list(arrays)
    for name, array in arrays.items():
        np.testing.assert_array_equal(loaded[name], array, strict=True)
        assert not loaded[name].flags.writeable


def test_a_mapped_file_is_aligned(tmp_path):
    arrayfile.save(tmp_path / "a", {"odd": np.zeros(3, np.uint8), "values": np.ones(1 << 18)})
    assert arrayfile.load(tmp_path / "a")[0]["values"].ctypes.data % 64 == 0


def test_every_truncation_is_reported(tmp_path):
    arrayfile.save(tmp_path / "a", {"values": np.ones(4)})
    whole = (tmp_path / "a").read_bytes()
    for size in range(len(whole)):
        (tmp_path / "a").write_bytes(whole[:size])
        with pytest.raises(Damaged):
            arrayfile.load(tmp_path / "a")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    arrayfile.save(tmp_path / "a", {})
    data = bytearray((tmp_path / "a").read_bytes())
    data[6] = arrayfile.FORMAT + 1
    (tmp_path / "a").write_bytes(data)
    with pytest.raises(Damaged, match="upgrade"):
        arrayfile.load(tmp_path / "a")
