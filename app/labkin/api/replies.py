"""What replies share: JSON, pages, warnings, and lists as CSV."""

from collections.abc import Iterable
from typing import Any, Generic, Literal, TypeVar
from urllib.parse import quote

import orjson
from fastapi import Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from labkin.service.queries import Input
from labkin.store.schema import Document
from labkin.tables.export import records_to_csv

T = TypeVar("T")
Format = Literal["json", "csv"]
Export = Literal["csv", "json", "parquet"]

_MEDIA_TYPES = {
    "csv": "text/csv",
    "json": "application/json",
    "parquet": "application/vnd.apache.parquet",
}
OR_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}
OR_FILE: dict[int | str, dict[str, Any]] = {
    200: {"content": {kind: {} for kind in _MEDIA_TYPES.values()}}
}


class Formatted(Input):
    format: Format = Field("json", description="`csv` gives the list as a table.")


class Paging(Formatted):
    limit: int = Field(100, ge=1, le=10_000)
    cursor: str | None = Field(None, description="The `next` of the page before.")


class IdPaging(Paging):
    cursor: str | None = Field(
        None, pattern=r"^[0-9a-f]{24}$", description="The `next` of the page before."
    )


class Output(BaseModel):
    """The base of every reply's schema; a later version may add fields."""

    model_config = ConfigDict(extra="allow")


class Notice(Output):
    code: str
    detail: str


class Warned(Output):
    warnings: list[Notice] = []


class Read(Warned):
    reading: dict[str, Any] | None = Field(None, description="How an uploaded file was read.")


class Page(Output, Generic[T]):
    items: list[T]
    next: str | None


def as_json(document: Any, status: int = 200) -> Response:
    return Response(
        orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY),
        status,
        media_type="application/json",
    )


def as_csv(
    records: Iterable[Document], headers: dict[str, str] | None = None, columns: Iterable[str] = ()
) -> Response:
    """`columns` head a table that has no records."""
    data = b"".join(records_to_csv(records, columns))
    return Response(data, headers=headers, media_type="text/csv")


def as_page(page: Document, format: Format) -> Response:
    """In CSV, the next page's cursor is the header `X-Next-Cursor`."""
    if format == "json":
        return as_json(page)
    return as_csv(page["items"], {"X-Next-Cursor": quote(page["next"])} if page["next"] else None)


def as_file(chunks: Iterable[bytes], format: Export) -> Response:
    return StreamingResponse(chunks, media_type=_MEDIA_TYPES[format])
