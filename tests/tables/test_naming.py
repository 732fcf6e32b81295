import pytest

from labkin.tables.naming import name_from


@pytest.mark.parametrize(
    ("filename", "name"),
    [
        ("serum.CSV", "serum"),
        ("runs/2027.01.05_run.csv.gz", "2027.01.05_run"),
        ("plate.v2.h5ad", "plate.v2"),
        ("matrix.zip", "matrix"),
        ("lot_7.1", "lot_7.1"),
    ],
)
def test_a_dataset_is_named_after_its_file_less_the_ending(filename, name):
    assert name_from(filename) == name
