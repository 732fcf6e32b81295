"""Answering which class a sample is of, and whether it is the expected one."""

from typing import Literal

import orjson
from pydantic import Field

from labkin.search.classification import Question, classify
from labkin.service.neighbors import Searcher
from labkin.service.queries import One
from labkin.store.schema import Document
from labkin.tables.table import Scalar


class ClassQuery(One):
    """A search whose neighbors vote."""

    label: str = Field(description="The metadata field that holds each sample's class.")
    direction: Literal["nearest"] = Field("nearest", description="For the farthest, see `against`.")
    against: bool = Field(False, description="Also let the `k` farthest vote against their class.")
    expected: Scalar = Field(None, description="Test whether the sample is of this class.")
    max_distance: float | None = Field(
        None, description="The test's threshold; by default from the expected class's spread."
    )


def answer(searcher: Searcher, query: ClassQuery) -> Document:
    question = Question(*(getattr(query, name) for name in Question._fields))
    metadata = searcher.index.samples.metadata
    found = classify(searcher.probe(query), searcher.options, metadata, question)
    reply = {"label": found.label, "share": found.share, "votes": _by_text(found.votes)}
    if query.against:
        reply["against"] = _by_text(found.against or {})
    if found.identity:
        reply |= found.identity._asdict()
    return searcher.reply(reply | searcher.describe(found.nearest))


def _by_text(votes: dict[Scalar, float]) -> dict[str, float]:
    """A JSON object's keys are text, so 1 and "1" share one."""
    shares: dict[str, float] = {}
    for label, share in votes.items():
        key = label if isinstance(label, str) else orjson.dumps(label).decode()
        shares[key] = shares.get(key, 0.0) + share
    return shares
