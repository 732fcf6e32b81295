"""/datasets"""

from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import AfterValidator, BaseModel, Field

from labkin.api import bodies
from labkin.api.replies import OR_CSV, Output, Page, Paging, Warned, as_page
from labkin.api.routing import Caller, new_router
from labkin.errors import InvalidInput
from labkin.service import datasets
from labkin.service.queries import DefaultMetric, Input
from labkin.store.schema import Document
from labkin.tables.naming import name_from
from labkin.tables.options import ReadOptions
from labkin.tables.table import Record

router = new_router("datasets")


def checked_name(name: str) -> str:
    """Names are kept exactly, so only what cannot stand in a URL's path is refused."""
    if not 0 < len(name) <= 200 or not name.isprintable() or "/" in name or name in (".", ".."):
        raise InvalidInput(
            f"{name!r:.80} cannot be a name: use 1 to 200 printable characters, without a slash."
        )
    return name


Name = Annotated[str, AfterValidator(checked_name)]
Cursor = Annotated[str, Field(pattern=r"^[0-9]{1,18}$")]


class Creation(ReadOptions):
    name: Name | None = Field(None, description="By default the file's name, less its ending.")
    metric: DefaultMetric = Field("euclidean", description="The default metric of its searches.")


class Guarded(Input):
    if_version: int | None = Field(None, description="Answer 409 on any other version.")


class Update(Guarded):
    metric: DefaultMetric | None = Field(None, description="The default metric of its searches.")
    refresh_fill: bool = Field(False, description="Take fill values anew from today's samples.")


class NumberedPaging(Paging):
    cursor: Cursor | None = Field(None, description="The `next` of the page before.")


class AliasTarget(Input):
    model: str = Field(description="A model's id, another alias, or `latest`.")


class Dataset(Warned):
    name: str
    version: int
    n_samples: int
    n_features: int
    metric: str
    index: Literal["building", "ready", "failed"]
    latest_model: str | None
    aliases: dict[str, str]
    reading: dict[str, Any]
    created_at: str
    updated_at: str


class Preview(Warned):
    """The table's size, how it was read, and its top left corner."""

    n_samples: int
    n_features: int
    sample_ids: list[str]
    feature_names: list[str]
    metadata: list[Record]
    values: list[list[float | str | None]]
    reading: dict[str, Any]


class Feature(Output):
    name: str
    index: int
    fill: float
    annotations: Record


class Alias(Output):
    dataset: str
    alias: str
    model: str


def reading_options(url: BaseModel) -> ReadOptions:
    return ReadOptions(**url.model_dump(include={*ReadOptions.model_fields}, exclude_unset=True))


@router.post(
    "/datasets", status_code=201, response_model=Dataset, openapi_extra=bodies.documented_file()
)
async def create_dataset(
    call: Caller, request: Request, url: Annotated[Creation, Query()]
) -> Document:
    """Upload a table: the file as the body, as the form part `file`, or as JSON `{"values"}`."""
    if url.name and not call.receipt_id:
        datasets.require_free(call, url.name)  # before a long upload
    async with bodies.files(request, reading_options(url)) as files:
        name = url.name or name_from(files.table.options.filename or "")
        if not name:
            raise InvalidInput("`name` is required, as in POST /datasets?name=serum.")
        return await run_in_threadpool(
            datasets.create, call, checked_name(name), *files, url.metric
        )


@router.post("/datasets/preview", response_model=Preview, openapi_extra=bodies.documented_file())
async def preview_dataset(
    call: Caller, request: Request, url: Annotated[Creation, Query()]
) -> Document:
    """Show how a file would be read, and store nothing."""
    async with bodies.files(request, reading_options(url)) as files:
        return await run_in_threadpool(datasets.preview, call, *files)


@router.get("/datasets", response_model=Page[Dataset], responses=OR_CSV)
async def list_datasets(call: Caller, url: Annotated[Paging, Query()]) -> Response:
    return as_page(datasets.listing(call, url.limit, url.cursor), url.format)


@router.get("/datasets/{name}", response_model=Dataset)
async def show_dataset(call: Caller, name: str) -> Document:
    return datasets.describe(call, call.dataset(name))


@router.patch("/datasets/{name}", response_model=Dataset)
def update_dataset(call: Caller, name: str, body: Update) -> Document:
    return datasets.update(call, name, body.metric, body.refresh_fill, body.if_version)


@router.delete("/datasets/{name}", status_code=204)
def delete_dataset(call: Caller, name: str) -> None:
    """Delete the dataset with its models and indexes, and cancel its jobs."""
    datasets.delete(call, name)


@router.get("/datasets/{name}/features", response_model=Page[Feature], responses=OR_CSV)
def list_features(call: Caller, name: str, url: Annotated[NumberedPaging, Query()]) -> Response:
    cursor = int(url.cursor) if url.cursor else None
    return as_page(datasets.features(call, name, url.limit, cursor), url.format)


@router.put("/datasets/{name}/aliases/{alias}", response_model=Alias)
def set_alias(call: Caller, name: str, alias: str, body: AliasTarget) -> Document:
    """Give a model a name, such as `production`, that a later `/select` does not move."""
    return datasets.set_alias(call, name, checked_name(alias), body.model)


@router.delete("/datasets/{name}/aliases/{alias}", status_code=204)
def delete_alias(call: Caller, name: str, alias: str) -> None:
    datasets.set_alias(call, name, alias, None)
