import numpy as np
import pytest

from labkin.errors import InvalidInput
from labkin.search.options import Options


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metric": "hamming"}, "use one of euclidean"),
        ({"direction": "near"}, "direction is 'near'"),
        ({"basis": None}, "basis is None"),
        ({"k": 0}, "k is 0"),
        ({"k": 2.5}, "whole number"),
        ({"k": True}, "whole number"),
        ({"dims": -1}, "dims is -1"),
        ({"c": -0.1}, "c is -0.1"),
        ({"radius": float("nan")}, "radius is nan"),
        ({"radius": 10**400}, "finite"),
        ({"epsilon": "1"}, "epsilon is '1'"),
        ({"metric": "minkowski", "p": 0.5}, "at least 1"),
        ({"metric": "minkowski", "p": float("inf")}, "finite"),
        ({"p": 3}, "p has no meaning for euclidean"),
        ({"metric": "minkowski", "l": 3}, "l has no meaning"),
        ({"metric": "ul"}, "needs l"),
        ({"metric": "correlation", "dims": 1}, "undefined"),
        ({"metric": "manhattan", "basis": "pca"}, "give dims"),
    ],
)
def test_a_refusal_names_its_cause(options, cause):
    with pytest.raises(InvalidInput, match=cause):
        Options(**options)


def test_numpy_numbers_are_numbers():
    assert Options(k=np.int32(3), radius=np.float32(0.5)) == Options(k=3, radius=0.5)
