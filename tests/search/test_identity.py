import re

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from labkin import Index, Table, read_table
from labkin.quality import check
from tests.shared import shared_file


def library(sizes, spreads=1.0, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centers = rng.normal(0, 10, (len(sizes), 20))
    noise = rng.normal(size=(len(labels), 20)) * np.resize(spreads, len(sizes))[labels, None]
    return centers[labels] + noise, labels, centers


@pytest.mark.parametrize("size", [1, 2, 3, 40])
def test_a_member_passes_and_a_stranger_fails_for_a_class_of_any_size(size):
    X, y, centers = library([size, 3, 3, 3, 3])
    index, noise = Index(X), np.random.default_rng(1).normal(size=20)

    def verdict(q, expected):
        return index.classify(q, label=y, expected=expected).identity.verdict

    assert verdict(centers[0] + noise, 0) == "pass"
    assert verdict(centers[0] + noise, 1) == "fail"
    assert verdict(centers[0] + 4 * noise, 0) == "fail"


def test_distances_are_to_each_class_s_nearest_sample_whatever_k():
    X, y, centers = library([5, 5, 5])
    distances = cdist(centers[:1], X)[0]
    found = Index(X).classify(centers[0], label=y, expected=2, k=1, radius=8).identity
    assert (found.expected_distance, found.next_label, found.next_distance) == pytest.approx(
        (distances[10:].min(), 0, distances[:5].min())
    )


def test_a_large_class_has_its_own_threshold():
    X, y, centers = library([30, 30], spreads=[0.1, 1])
    tight, loose = (Index(X).classify(centers[0], label=y, expected=c).identity for c in (0, 1))
    assert loose.threshold / tight.threshold == pytest.approx(10, rel=0.2)


@pytest.mark.parametrize("row", range(8))
def test_a_stored_sample_is_judged_as_if_it_were_not_stored(row):
    X, y, _ = library([1, 2, 3, 2], spreads=[1, 2, 3, 4])
    without = Index(np.delete(X, row, 0)).classify(X[row], label=np.delete(y, row), expected=2)
    assert Index(X).classify(sample=row, label=y, expected=2).identity == without.identity


def test_a_sample_alone_in_its_class_cannot_vouch_for_itself():
    X, y, _ = library([1, 3, 3])
    found = Index(X).classify(sample=0, label=y, expected=0).identity
    assert (found.verdict, found.expected_distance) == ("inconclusive", None)


def test_a_library_of_single_samples_allows_half_the_way_to_the_next():
    found = Index([[0.0], [10], [30]]).classify([1], label=[*"abc"], expected="a").identity
    assert (found.verdict, found.threshold, found.threshold_from) == ("pass", 5, "separation")


@pytest.mark.parametrize(
    ("place", "max_distance", "verdict"),
    [
        (2, 2, "pass"),
        (2, 1.9, "fail"),
        (5, 9, "inconclusive"),
        (6, 9, "inconclusive"),
        (8, 9, "fail"),
    ],
)
def test_max_distance_and_the_next_class_decide(place, max_distance, verdict):
    index = Index([[0.0], [10]])
    found = index.classify([place], label=[*"ab"], expected="a", max_distance=max_distance)
    assert (found.identity.verdict, found.identity.threshold) == (verdict, max_distance)


def test_without_its_own_batch_a_sample_is_held_to_the_spread_between_batches():
    places = np.array([0, 0.01, 1, 1.01, 2, 2.01, 50])[:, None]
    metadata = [{"kind": "ab"[row == 6], "day": row // 2} for row in range(7)]
    index = Index(Table(places, [*"0123456"], ["x"], metadata))
    found = index.classify(sample="0", label="kind", expected="a", exclude_same="day").identity
    assert (found.verdict, found.expected_distance) == ("pass", 1)


def test_honey_spectra_pass_as_their_own_material_and_hardly_as_any_other():
    table = read_table(shared_file("lab-files/ir_honey_semicolon.csv"))
    materials = [re.sub(r" |[a-z]?(#\d+)?$", "", id) for id in table.sample_ids]
    errors = check(table, label=materials)["identity"]
    true, false = errors["true_claims"], errors["false_claims"]
    assert true["passed"] >= 0.9 * true["total"]
    assert false["failed"] >= 0.9 * false["total"]
    assert false["passed"] <= 0.003 * false["total"]
