import random
import time
from email.utils import formatdate
from itertools import count

import pytest

from labkin.errors import InvalidInput, Unavailable
from labkin.lims.connection import Connection, paged
from tests.lims.stand_ins import Site, cut_short


@pytest.mark.parametrize("seed", range(100))
def test_paging_gives_each_lasting_row_once_while_others_come_and_go(seed):
    chance, ids = random.Random(seed), count()
    rows = [{"id": next(ids)} for _ in range(chance.randrange(60))]
    lasting, size, fetches = {row["id"] for row in rows}, chance.randint(2, 9), count()

    def fetch(offset):
        for _ in range(chance.randrange(6) if next(fetches) < 30 else 0):
            if rows and chance.random() < 0.6:
                lasting.discard(rows.pop(chance.randrange(len(rows)))["id"])
            else:
                rows.insert(chance.randint(0, len(rows)), {"id": next(ids)})
        return rows[offset : offset + size]

    read = [row["id"] for row in paged(fetch, lambda row: row["id"])]
    assert len(read) == len(set(read))
    assert lasting <= set(read)


def test_a_server_that_ignores_the_offset_is_not_read_for_ever():
    with pytest.raises(Unavailable, match="same rows"):
        list(paged(lambda _: [{"id": 1}, {"id": 2}], lambda row: row["id"]))


def read_after(*replies):
    with Site() as site, Connection(site.origin) as connection:
        pending = [*replies, (200, {"items": [7]})]
        site.before = lambda _: pending.pop(0)
        return connection.read_json("list", {}, "items")["items"]


def test_rate_limits_and_dropped_connections_are_waited_out(waits):
    in_ten_minutes = formatdate(time.time() + 600, usegmt=True)
    limits = [(429, {}, {"Retry-After": wait}) for wait in ("42", in_ten_minutes, "soon")]
    assert read_after(*limits, cut_short, lambda _: None) == [7]
    assert waits == [42, pytest.approx(600, abs=120), 2, 4, 8]


@pytest.mark.parametrize(
    ("replies", "error", "words"),
    [
        ([(503, {})] * 6, Unavailable, "failed 6 times: status 503"),
        ([(429, {}, {"Retry-After": "86400"})], Unavailable, "86,400 seconds"),
        ([(200, "<html>Please sign in</html>")], InvalidInput, "no `items`"),
        ([(200, {"items": [], "exception": "Timed out"})], InvalidInput, "Timed out"),
    ],
)
def test_a_lasting_fault_is_named(waits, replies, error, words):
    with pytest.raises(error, match=words):
        read_after(*replies)


def test_no_redirect_is_followed_and_no_proxy_used(monkeypatch):
    with Site() as elsewhere:
        monkeypatch.setenv("http_proxy", elsewhere.origin)
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(InvalidInput, match="redirects"):
            read_after((302, {}, {"Location": elsewhere.origin}))
    assert not elsewhere.requests


@pytest.mark.parametrize("url", ["lims", "ftp://x", "http://me:secret@x", "http://x?key=secret"])
def test_an_unusable_address_is_refused_without_being_quoted(url):
    with pytest.raises(InvalidInput, match="address") as refusal:
        Connection(url)
    assert "secret" not in str(refusal.value)
