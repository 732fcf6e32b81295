"""/classify"""

from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from labkin.api.neighbors import ALSO_NPY, Neighbors, searcher_for
from labkin.api.routing import Caller, needs, new_router
from labkin.search.identity import Source, Verdict
from labkin.service import classify
from labkin.service.classify import ClassQuery
from labkin.store.schema import Document
from labkin.tables.table import Scalar

router = new_router("neighbors")


class Classified(Neighbors):
    """`against` is there if it was asked for, and all that follows it with `expected`."""

    label: Scalar = Field(description="The winning class; null if no neighbor qualifies.")
    share: float = Field(description="Its share of the nearest's votes.")
    votes: dict[str, float] = Field(description="Each class's share, largest first.")
    against: dict[str, float] | None = Field(None, description="The same among the farthest.")
    expected: Scalar = None
    verdict: Verdict | None = None
    expected_distance: float | None = Field(None, description="To that class's nearest sample.")
    next_label: Scalar = Field(None, description="The nearest class but the expected one.")
    next_distance: float | None = None
    threshold: float | None = Field(None, description="The largest distance that may pass.")
    threshold_from: Source | None = None


@router.post("/classify", response_model=Classified, openapi_extra=needs("read") | ALSO_NPY)
async def classify_sample(call: Caller, body: ClassQuery) -> Document:
    """A sample's class by its neighbors' vote; with `expected`, a pass or fail for that class."""
    return await run_in_threadpool(classify.answer, await searcher_for(call, body), body)
