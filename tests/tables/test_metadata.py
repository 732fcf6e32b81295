import numpy as np
import pytest

from labkin.errors import InvalidInput
from labkin.tables.metadata import Metadata, unknown

METADATA = Metadata(
    [
        {"group": "control", "dose": 0, "plate": "007"},
        {"group": "treated", "dose": 2.5, "plate": "7"},
        {"group": "treated", "dose": "10"},
        {"group": None, "dose": None, "plate": "A"},
    ]
)


@pytest.mark.parametrize(
    ("filter", "rows"),
    [
        ({}, [0, 1, 2, 3]),
        ({"group": "treated"}, [1, 2]),
        ({"group": None}, [3]),
        ({"group": {"ne": "treated"}}, [0, 3]),
        ({"group": {"in": ["control", "other"]}}, [0]),
        ({"group": {"not_in": ["control"]}}, [1, 2, 3]),
        ({"group": {"contains": "eat"}}, [1, 2]),
        ({"dose": {"gt": 0, "lte": 10}}, [1, 2]),
        ({"dose": "2.5"}, [1]),
        ({"plate": "007"}, [0]),
        ({"plate": 7}, [0, 1]),
        ({"group": "treated", "dose": {"lt": 5}}, [1]),
    ],
)
def test_filters(filter, rows):
    assert np.flatnonzero(METADATA.matches(filter)).tolist() == rows


@pytest.mark.parametrize(
    ("filter", "message"),
    [
        ([], "JSON object"),
        ({"grop": "a"}, "Did you mean 'group'"),
        ({"group": {}}, "no condition"),
        ({"group": {"like": "a"}}, "operator"),
        ({"group": ["a"]}, "one value"),
        ({"group": {"in": "a"}}, "a list"),
        ({"dose": {"gt": None}}, "null"),
        ({"group": {"gt": 1}}, "another kind, such as 'control'"),
        ({"dose": {"in": [{}]}}, "takes text"),
    ],
)
def test_bad_filters(filter, message):
    with pytest.raises(InvalidInput, match=message):
        METADATA.matches(filter)


def test_an_unknown_name_lists_some_that_exist():
    assert "'a', 'b'" in unknown("sheet", "zzz", ["a", "b"]).detail
    assert "nor any other" in unknown("sheet", "zzz", []).detail
