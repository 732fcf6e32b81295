import json
import random

import pytest

from labkin.errors import InvalidInput, TooLarge
from labkin.tables.documents import load_json


def nested(depth, rng):
    if not depth:
        return "".join(rng.choices('[]{}"\\a', k=6))
    inner = [nested(depth - 1, rng), nested(rng.randrange(min(depth, 2)), rng)]
    return inner if rng.random() < 0.5 else dict(zip(["[{", '\\"'], inner, strict=True))


@pytest.mark.parametrize("depth", range(1, 25))
def test_the_limit_is_exact_whatever_the_strings_hold(depth):
    document = nested(depth, random.Random(depth))
    data = json.dumps(document).encode()
    assert load_json(data, depth) == document
    with pytest.raises(TooLarge, match="LABKIN_MAX_JSON_DEPTH"):
        load_json(data, depth - 1)


def test_depth_is_carried_through_a_long_document():
    with pytest.raises(TooLarge):
        load_json(b"[[" + b"1," * 600_000 + b"[[1]]]]", 3)


def test_a_syntax_error_gives_its_place():
    with pytest.raises(InvalidInput, match=r"line 2.*null"):
        load_json(b"[1,\nNaN]", 32)


def test_integers_past_64_bits_keep_their_digits():
    long, most = 10**24 + 1, 2**64 - 1
    data = json.dumps({"sample_ids": [1, long], "metadata": [{"a": -long, "b": most}]}).encode()
    assert load_json(data, 32) == {
        "sample_ids": [1, str(long)],
        "metadata": [{"a": str(-long), "b": most}],
    }
