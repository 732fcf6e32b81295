import random

import pytest

from labkin.store.compaction import compact, due
from tests.local import drawn, numbered


def test_a_stream_of_appends_leaves_the_first_segment_alone(local):
    local.create(numbered(1_000))
    first = local.dataset.segments[0]
    for number in range(16):
        local.put(drawn(f"new{number}"))
    before, version = local.rows(), local.dataset.version
    compact(local.store, local.dataset)
    assert [local.dataset.segments[0], len(local.dataset.segments)] == [first, 2]
    assert (local.rows(), local.dataset.version) == (before, version)


@pytest.mark.parametrize("seed", range(3))
def test_writes_that_overlap_compactions_are_all_kept(local, seed):
    """Each compaction works from a revision that is some writes old."""
    chance, expected = random.Random(seed), numbered(40)
    local.create(expected)
    seen = local.dataset
    for step in range(25):
        id = chance.choice([*expected, *[f"new{step}"] * 20])
        if id in expected and chance.random() < 0.5:
            local.delete(id)
            del expected[id]
        else:
            expected[id] = drawn(f"{id} at {step}").popitem()[1]
            local.put({id: expected[id]})
        if chance.random() < 0.4:
            compact(local.store, seen)
            seen = local.dataset
        assert local.rows() == list(expected.items())
    compact(local.store, local.dataset)
    assert not any(segment["rewrite"] for segment in local.dataset.segments)


def test_the_second_of_two_equal_compactions_changes_nothing(local):
    local.create(numbered(10))
    local.delete("s3")
    seen = local.dataset
    compact(local.store, seen)
    segments = local.dataset.segments
    compact(local.store, seen)
    assert local.dataset.segments == segments != seen.segments
    assert not due(local.dataset)
