"""What the page reads: a dataset's /fields, /map and /profiles, and a check's /findings."""

from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import Field

from labkin.api.replies import OR_CSV, Formatted, Output, Page, as_csv, as_json, as_page
from labkin.api.routing import Caller, new_router
from labkin.search.options import Metric
from labkin.service import views
from labkin.service.views import MapView, ProfileView
from labkin.store.schema import Document
from labkin.tables.table import Record, Scalar

router = new_router("views")


class MapQuery(MapView, Formatted):
    pass


class MetadataField(Output):
    name: str
    n_values: int = Field(description="How many distinct values it has, null aside.")
    numeric: bool


class Map(Output):
    metric: Metric
    n_samples: int = Field(description=f"Past {views.MOST_MAPPED:,}, a subsample is listed.")
    explained: list[float] = Field(description="The shares of the variance along x and y.")
    sample_ids: list[str]
    x: list[float]
    y: list[float]
    values: list[Scalar] | None = Field(description="Each sample's value of `field`.")


class Profiles(Output):
    sample_ids: list[str]
    feature_names: list[str]
    metadata: list[Record]
    values: list[list[float]]


class Finding(Output):
    """Its other members are those of its entry in the report."""

    finding: Literal["duplicate", "outlier", "label_conflict", "left_out"]
    id: str


@router.get("/datasets/{name}/fields", response_model=Page[MetadataField], responses=OR_CSV)
def list_fields(call: Caller, name: str, url: Annotated[Formatted, Query()]) -> Response:
    """The metadata fields, all on one page."""
    return as_page({"items": views.fields(call, name), "next": None}, url.format)


@router.get("/datasets/{name}/map", response_model=Map, responses=OR_CSV)
def show_map(call: Caller, name: str, url: Annotated[MapQuery, Query()]) -> Response:
    """The samples on the two leading principal components of the values that are searched.

    For `cosine` each sample is first scaled to unit length, and for `correlation` centered too.
    """
    found = views.sample_map(call, name, url)
    if url.format == "json":
        return as_json(found)
    return as_csv(
        {"id": id, "x": found["x"][at], "y": found["y"][at]}
        | ({} if url.field is None else {"metadata": {url.field: found["values"][at]}})
        for at, id in enumerate(found["sample_ids"])
    )


@router.get("/datasets/{name}/profiles", response_model=Profiles)
def show_profiles(call: Caller, name: str, url: Annotated[ProfileView, Query()]) -> Document:
    """A few samples' values as they are searched: gaps filled, and preprocessed by a model."""
    return views.profiles(call, name, url)


@router.get("/checks/{id}/findings", response_model=Page[Finding], responses=OR_CSV)
def list_findings(call: Caller, id: str, url: Annotated[Formatted, Query()]) -> Response:
    """What the check job `id` found, as one list on one page."""
    return as_page({"items": views.findings(call, id), "next": None}, url.format)
