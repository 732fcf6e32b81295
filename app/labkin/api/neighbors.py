"""/neighbors"""

import asyncio
import time
from contextlib import suppress
from typing import Annotated, Any, Self

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field, model_validator

from labkin.api import bodies
from labkin.api.replies import OR_CSV, Format, Formatted, Output, Read, Warned, as_csv, as_json
from labkin.api.routing import Caller, needs, new_router
from labkin.errors import Conflict, Forbidden, NotFound
from labkin.search.options import Direction, Metric
from labkin.service.call import Call
from labkin.service.neighbors import Searcher
from labkin.service.queries import Many, One, Search
from labkin.store.schema import Document
from labkin.tables.table import Record

router = new_router("neighbors")

_VERSION_PATIENCE = 5  # seconds that `min_version` waits
ALSO_NPY = {"requestBody": {"content": {bodies.NPY: bodies.BINARY}}}


class BatchQuery(Search, Formatted):
    @model_validator(mode="after")
    def _fits_a_table(self) -> Self:
        if self.explain and self.format == "csv":
            raise ValueError("A table has no place for `explain`; use format=json")
        return self


class NeighborsQuery(One, BatchQuery):
    pass


class Neighbor(Output):
    id: str
    distance: float
    imputed: float
    metadata: Record


class Found(Warned):
    exact: bool
    features_used: int
    imputed: float
    undefined: int
    no_close_match: bool | None = Field(
        description="Whether the best distance is beyond those between the dataset's own samples."
    )
    distance_percentile: float | None = Field(
        description="The percentage of the dataset's samples whose own nearest neighbor is nearer."
    )
    typical_distance: float | None = Field(description="The median of their best distances.")
    neighbors: list[Neighbor]
    explain: dict[str, Any] | None = None


class Searched(Output):
    dataset: str
    version: int
    model: str | None
    metric: Metric
    direction: Direction
    took_ms: float


class Neighbors(Found, Searched):
    pass


class BatchResult(Found):
    query: str


class Batch(Read, Searched):
    results: list[BatchResult]


async def searcher_for(call: Call, search: Search) -> Searcher:
    if search.min_version is not None:
        await _wait_for_version(call, search, search.min_version)
    return Searcher(call, search)


@router.post(
    "/neighbors", response_model=Neighbors, responses=OR_CSV, openapi_extra=needs("read") | ALSO_NPY
)
async def find_neighbors(call: Caller, body: NeighborsQuery) -> Response:
    """The samples nearest to, or farthest from, one sample.

    The body is JSON, or `q` alone as `application/x-npy` with the rest in the URL.
    """
    searcher = await searcher_for(call, body)
    if searcher.is_quick:
        return _answer_one(searcher, body)
    return await run_in_threadpool(_answer_one, searcher, body)


@router.get("/neighbors", response_model=Neighbors, responses=OR_CSV)
async def get_neighbors(call: Caller, url: Annotated[NeighborsQuery, Query()]) -> Response:
    """The samples nearest to, or farthest from, one sample. Wide vectors go by POST."""
    return await find_neighbors(call, url)


@router.post(
    "/neighbors/batch",
    response_model=Batch,
    responses=OR_CSV,
    openapi_extra=needs("read") | bodies.documented_many(BatchQuery),
)
async def find_many_neighbors(call: Caller, request: Request) -> Response:
    """Many queries: `queries` in JSON, or a file in any upload format with the rest in the URL."""
    async with bodies.many(request, BatchQuery) as (queries, search):
        searcher = await searcher_for(call, search)
        return await run_in_threadpool(_answer_many, searcher, queries, search.format)


def _answer_one(searcher: Searcher, query: NeighborsQuery) -> Response:
    """Writing the reply is part of the work: a long table takes longer than its search."""
    reply = searcher.one(query)
    return _as_table(_ranked(reply), [reply]) if query.format == "csv" else as_json(reply)


def _answer_many(searcher: Searcher, queries: Many, format: Format) -> Response:
    reply = searcher.many(queries)
    if format == "json":
        return as_json(reply)
    rows = [{"query": one["query"]} | row for one in reply["results"] for row in _ranked(one)]
    return _as_table(rows, [reply, *reply["results"]], "query")


def _as_table(rows: list[Document], warned: list[Document], *leading: str) -> Response:
    """CSV that has a header even without rows, and the warnings' codes in `X-Warnings`."""
    codes = sorted({warning["code"] for one in warned for warning in one["warnings"]})
    headers = {"X-Warnings": ", ".join(codes)} if codes else None
    return as_csv(rows, headers, [*leading, "rank", "id", "distance", "imputed"])


def _ranked(found: Document) -> list[Document]:
    return [{"rank": rank} | neighbor for rank, neighbor in enumerate(found["neighbors"], 1)]


async def _wait_for_version(call: Call, search: Search, version: int) -> None:
    def reached() -> int:
        return call.dataset_and_model(search.dataset, search.model)[0].version

    with suppress(NotFound, Forbidden):  # another server may have made it a moment ago
        if reached() >= version:
            return
    await run_in_threadpool(call.server.catalog.refresh)
    deadline = time.monotonic() + _VERSION_PATIENCE
    while (now := reached()) < version:
        if time.monotonic() > deadline:
            raise Conflict(f"The dataset is still at version {now}, not {version}.", version=now)
        await asyncio.sleep(0.02)
