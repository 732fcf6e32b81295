"""/datasets/{name}/samples and /datasets/{name}/metadata"""

from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from labkin.api import bodies
from labkin.api.datasets import Guarded, NumberedPaging, reading_options
from labkin.api.replies import OR_FILE, Export, Output, Page, Warned, as_file, as_json
from labkin.api.routing import Caller, new_router
from labkin.errors import InvalidInput
from labkin.service import appends, metadata, samples
from labkin.service.appends import NewFeatures, OnConflict
from labkin.service.queries import Input
from labkin.store.schema import Document
from labkin.tables.options import ReadOptions
from labkin.tables.table import Record

router = new_router("samples")


class Appending(ReadOptions, Guarded):
    on_conflict: OnConflict = Field("error", description="For ids that are stored already.")
    new_features: NewFeatures | None = Field(
        None, description="For features that the dataset lacks: `add` in a merge, else `error`."
    )


class Choice(Input):
    sample: list[str] | None = Field(
        None, min_length=1, description="Only the samples with these ids."
    )
    filter: dict[str, Any] | None = Field(None, description="Only samples with such metadata.")


class Listing(Choice, NumberedPaging):
    format: Literal["json", "csv", "parquet", "table"] = Field(  # type: ignore[assignment]
        "json",
        description="`json` is a page. The others export all chosen samples as a file that "
        "uploads again; `table` is the upload's JSON.",
    )
    values: bool = Field(True, description="Whether a page holds the samples' values.")


class Deletion(Choice, Guarded):
    pass


class Joining(Guarded):
    filename: str | None = Field(None, description="May help to name the format.")
    id_column: str | None = Field(None, description="The column of sample ids.")
    sheet: str | None = Field(None, description="A workbook's sheet.")


class Correction(Guarded):
    sample: str = Field(description="The sample's id.")
    metadata: Record = Field(min_length=1, description="The fields to set; the others stay.")


class Sample(Output):
    id: str
    metadata: Record
    values: list[float | str | None] | None = None


class Written(Warned):
    """The dataset after a write, with counts of what the write did."""

    name: str
    version: int
    n_samples: int
    n_features: int


@router.post(
    "/datasets/{name}/samples", response_model=Written, openapi_extra=bodies.documented_file()
)
async def append_samples(
    call: Caller, request: Request, name: str, url: Annotated[Appending, Query()]
) -> Document:
    """Add samples, in any upload format. Features are matched by name, if they have names."""
    call.dataset(name)  # before a long upload
    async with bodies.files(request, reading_options(url)) as files:
        rules = url.on_conflict, url.new_features, url.if_version
        return await run_in_threadpool(appends.append, call, name, files.alone(), *rules)


@router.get(
    "/datasets/{name}/samples", response_model=Page[Sample] | dict[str, Any], responses=OR_FILE
)
def list_samples(call: Caller, name: str, url: Annotated[Listing, Query()]) -> Response:
    """List or export samples, with missing and censored cells as they were uploaded."""
    if url.format == "json":
        cursor = int(url.cursor) if url.cursor else None
        return as_json(
            samples.listing(call, name, url.sample, url.filter, url.values, url.limit, cursor)
        )
    if url.model_fields_set & {"limit", "cursor", "values"}:
        raise InvalidInput(
            "An export is whole: `limit`, `cursor` and `values` are for format=json."
        )
    format: Export = "json" if url.format == "table" else url.format
    return as_file(samples.export(call, name, url.sample, url.filter, format), format)


@router.delete("/datasets/{name}/samples", response_model=Written)
def delete_samples(call: Caller, name: str, body: Deletion) -> Document:
    """Delete samples. `sample` and `filter` may stand in the URL instead."""
    return samples.delete(call, name, body.sample, body.filter, body.if_version)


@router.patch("/datasets/{name}/samples", response_model=Written)
def correct_metadata(call: Caller, name: str, body: Correction) -> Document:
    """Correct one sample's metadata."""
    return metadata.correct(call, name, body.sample, body.metadata, body.if_version)


@router.post(
    "/datasets/{name}/metadata", response_model=Written, openapi_extra=bodies.documented_file()
)
async def join_metadata(
    call: Caller, request: Request, name: str, url: Annotated[Joining, Query()]
) -> Document:
    """Join a table of metadata by sample id."""
    call.dataset(name)  # before a long upload
    async with bodies.files(request, reading_options(url)) as files:
        return await run_in_threadpool(metadata.join, call, name, files.alone(), url.if_version)
