"""What is written, poll after poll, whichever LIMS the results come from."""

import random
from types import SimpleNamespace

import pytest

from labkin.cli import importing
from labkin.client import Client
from labkin.lims import mirror
from labkin.lims.results import Result
from tests.servers import KEY


def every(senaite, monkeypatch, *between):
    """Run `--every`, with one of `between` in place of each pause, and then interrupt it."""
    steps = list(between)

    def pause(_):
        if not steps:
            raise KeyboardInterrupt
        steps.pop(0)()

    monkeypatch.setattr(importing, "time", SimpleNamespace(sleep=pause))
    run = senaite.run("--every", "60")
    assert not steps, run.output
    return run


def test_polls_gather_results_outlast_an_outage_and_print_only_news(senaite, monkeypatch):
    site = senaite.site
    run = every(
        senaite,
        monkeypatch,
        lambda: [site.add("W-1", "Ca", "1"), site.add("W-1", "Smell", "none")],
        lambda: None,
        lambda: setattr(site, "before", lambda _: (503, {})),
        lambda: setattr(site, "before", lambda _: (200, "<html>Back at noon</html>")),
        lambda: setattr(site, "before", lambda _: None),
        lambda: site.add("W-1", "Mg", "0.5", DetectionLimitOperand="<"),
        site.requests.clear,
    )
    assert senaite.cells() == {"W-1": {"Ca": 1, "Mg": "<0.5"}}
    assert run.stdout.splitlines() == [
        f"The LIMS has no usable result yet, so {senaite.dataset!r} was not made.",
        f"{senaite.dataset} is at version 1: 1 sample added, 0 updated, 0 deleted.",
        f"{senaite.dataset} is at version 2: 0 samples added, 1 updated, 0 deleted.",
    ]
    assert run.stderr.count("'Smell'") == 1
    assert run.stderr.count("This poll failed") == 2
    assert all(request.query.get("complete") != "yes" for request in site.requests)


def test_a_single_poll_reports_an_outage_by_its_exit_code(senaite):
    senaite.site.before = lambda _: (503, {})
    assert senaite.run().exit_code == 3


def test_what_others_stored_stays_unless_pruned(senaite):
    first = senaite.site.add("W-1", "Ca", "1")
    senaite.pull()
    names = {"sample_ids": ["W-1", "old"], "feature_names": ["pH"]}
    senaite.merge(values=[[7], [8]], metadata=[{"group": "a"}, {}], **names)
    senaite.site.retest(first).update(getResult="2", review_state="verified")
    assert senaite.pull()["unlisted"] == 2
    assert senaite.cells() == {"W-1": {"Ca": 2, "pH": 7}, "old": {"pH": 8}}
    assert senaite.table()["metadata"][0]["group"] == "a"

    senaite.pull("--prune")
    assert senaite.cells() == {"W-1": {"Ca": 2}}
    senaite.site.analyses.clear()
    assert "would empty" in senaite.run("--prune").stderr
    assert senaite.cells() == {"W-1": {"Ca": 2}}


def test_a_write_by_someone_else_during_a_poll_is_not_overwritten(senaite, monkeypatch):
    senaite.site.add("W-1", "Ca", "1")
    senaite.pull()
    senaite.site.add("W-1", "Mg", "2")
    append = Client.append

    def overtaken(*arguments, **options):
        monkeypatch.setattr(Client, "append", append)
        senaite.merge(values=[[7]], sample_ids=["W-1"], feature_names=["pH"])
        return append(*arguments, **options)

    monkeypatch.setattr(Client, "append", overtaken)
    senaite.pull()
    assert senaite.cells() == {"W-1": {"Ca": 1, "Mg": 2, "pH": 7}}


@pytest.mark.parametrize("seed", range(2))
def test_the_dataset_follows_a_random_history(senaite, monkeypatch, seed):
    monkeypatch.setattr(mirror, "_BATCH_CELLS", 8)
    chance, site = random.Random(seed), senaite.site
    current = {("W-0", "Na"): site.add("W-0", "Na", "1")}
    for _ in range(5):
        for _ in range(8):
            place = f"W-{chance.randrange(6)}", chance.choice("abc")
            current[place] = (
                site.retest(current[place]) if place in current else site.add(*place, "")
            )
            state = chance.choice(["verified", "verified", "to_be_verified", "rejected"])
            current[place].update(getResult=repr(chance.gauss()), review_state=state)
        version, expected = senaite.pull()["version"], {}
        for (sample, feature), analysis in current.items():
            if analysis["review_state"] == "verified":
                expected.setdefault(sample, {})[feature] = float(analysis["getResult"])
        assert senaite.cells() == expected
    assert senaite.pull()["version"] == version


def test_a_zero_that_the_dataset_counts_as_missing_is_no_news(server, request):
    name, table = request.node.name, {"values": [[1, 2]], "feature_names": ["Ca", "Mg"]}
    results = [Result("W-1", "Ca", 0), Result("W-1", "Mg", 2), Result("W-2", "Ca", 0)]
    with Client(server.url, KEY) as client:
        client.upload(name, table, zeros="missing")
        assert [mirror.mirror(client, name, results, prune=False).version for _ in "12"] == [2, 2]
