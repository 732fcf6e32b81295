import numpy as np
import pandas as pd
import pytest

from labkin.errors import InvalidInput
from labkin.tables import read_table

FRAME = pd.DataFrame({"a": [1.5, 3], "b": [2, None]}, ["S1", "S2"], dtype=np.float32)


@pytest.mark.parametrize("frame", [FRAME, FRAME.T, FRAME.rename_axis("sample").reset_index()])
def test_parquet_in_either_orientation(frame):
    table = read_table(frame.to_parquet())
    assert (table.sample_ids, table.feature_names) == (["S1", "S2"], ["a", "b"])
    np.testing.assert_array_equal(table.values, FRAME.to_numpy(), strict=True)


def test_dates_and_flags_are_metadata():
    frame = FRAME.assign(taken=pd.to_datetime(["2024-01-31", None]), ok=[True, False])
    assert read_table(frame.to_parquet()).metadata == [
        {"taken": "2024-01-31T00:00:00", "ok": True},
        {"taken": None, "ok": False},
    ]


def test_a_long_table_with_results_as_text():
    frame = pd.DataFrame({"sample": ["A", "A"], "analyte": ["x", "y"], "value": ["1", "<2"]})
    assert read_table(frame.to_parquet()).censored.tolist() == [[False, True]]
    with pytest.raises(InvalidInput, match="Row 2, column 'value'"):
        read_table(frame.replace("<2", "bad").to_parquet())
