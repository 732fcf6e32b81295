"""/select and /models"""

from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from labkin.api import bodies
from labkin.api.jobs import SUBMITTED, Waiting, accepted
from labkin.api.replies import (
    OR_CSV,
    Formatted,
    IdPaging,
    Output,
    Page,
    Read,
    Warned,
    as_csv,
    as_file,
    as_json,
    as_page,
)
from labkin.api.routing import Caller, needs, new_router
from labkin.service import models
from labkin.service.models import Selection
from labkin.service.queries import how_read
from labkin.tables.export import export_table
from labkin.tables.table import Record

router = new_router("models")


class ModelListing(IdPaging):
    dataset: str | None = None


class Named(Formatted):
    dataset: str | None = Field(None, description="Needed where the id is an alias or `latest`.")


class Transforming(Named):
    missing: Literal["error", "impute"] = Field(
        "error", description="For required features that the samples leave out."
    )


class ModelSummary(Output):
    id: str
    dataset: str
    dataset_version: int
    method: str
    n_features: int
    n_clusters: int | None
    metric: str | None
    created_at: str


class SelectedFeature(Output):
    name: str
    index: int
    score: float


class Model(ModelSummary, Warned):
    features: list[SelectedFeature]
    required_features: list[str]
    evaluation: dict[str, Any]
    provenance: dict[str, Any]


class Transformed(Read):
    model: str
    sample_ids: list[str]
    feature_names: list[str]
    metadata: list[Record]
    values: list[list[float]]


@router.post("/select", **SUBMITTED)
async def select_features(
    call: Caller, request: Request, url: Annotated[Waiting, Query()], body: Selection
) -> Response:
    """Queue a job that selects features and stores them as a model."""
    return await accepted(request, await run_in_threadpool(models.select, call, body), url.wait)


@router.get("/models", response_model=Page[ModelSummary], responses=OR_CSV)
def list_models(call: Caller, url: Annotated[ModelListing, Query()]) -> Response:
    """Models, newest first."""
    return as_page(models.listing(call, url.dataset, url.limit, url.cursor), url.format)


@router.get("/models/{id}", response_model=Model, responses=OR_CSV)
def show_model(call: Caller, id: str, url: Annotated[Named, Query()]) -> Response:
    """The model or, in CSV, its features."""
    model = models.get(call, id, url.dataset)
    return as_csv(model["features"]) if url.format == "csv" else as_json(model)


@router.delete("/models/{id}", status_code=204)
def delete_model(call: Caller, id: str) -> None:
    models.delete(call, id)


@router.post(
    "/models/{id}/transform",
    response_model=Transformed,
    responses=OR_CSV,
    openapi_extra=needs("read") | bodies.documented_many(Transforming),
)
async def transform_samples(call: Caller, request: Request, id: str) -> Response:
    """Samples in, as `queries` or as a file; their selected and preprocessed values out."""
    async with bodies.many(request, Transforming) as (samples, given):
        model, table = await run_in_threadpool(
            models.transform, call, id, given.dataset, samples, given.missing
        )
    if given.format == "csv":
        return as_file(export_table(table, "csv"), "csv")
    names = {name: getattr(table, name) for name in ("sample_ids", "feature_names", "metadata")}
    return as_json({"model": model, **names, "values": table.values} | how_read(table))
