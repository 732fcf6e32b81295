"""What a request for neighbours may say, and the reading of many queries at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from labkin.errors import InvalidInput, TooLarge
from labkin.search.options import Basis, Direction, Metric
from labkin.search.query import Features, Missing, Queries
from labkin.service.server import Server
from labkin.service.uploads import Upload, parsed
from labkin.store.schema import Document
from labkin.tables.stack import concatenate
from labkin.tables.table import Record, Table

DefaultMetric = Literal["euclidean", "manhattan", "chebyshev", "cosine", "correlation"]

_CELL = {"type": ["number", "string", "null"]}
# Typed Any, so that pydantic passes thousands of numbers through without looking at each.
Values = Annotated[
    Any,
    WithJsonSchema(
        {
            "anyOf": [
                {"type": "string"},
                {"type": "array", "items": _CELL},
                {"type": "object", "additionalProperties": _CELL},
            ]
        }
    ),
]


class Input(BaseModel):
    """The base of every request's parameters."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class Search(Input):
    """Where and how to search."""

    dataset: str | None = Field(None, description="May be left out while the key sees only one.")
    model: str | None = Field(
        None, description="A model's id, an alias or `latest`: search its features."
    )
    k: int = Field(10, ge=1, description="How many neighbors; fewer come back if fewer qualify.")
    direction: Direction = "nearest"
    metric: Metric | None = Field(None, description="By default the model's, or the dataset's.")
    p: float | None = Field(None, description="The power of `minkowski` and `ul`.")
    l: int | None = Field(None, description="How many of the largest differences `ul` sums.")
    dims: int | None = Field(None, description="Use only this many top-priority dimensions.")
    c: float | None = Field(None, description="The priority's weight on the query's deviation.")
    basis: Basis = Field("features", description="What `dims` counts: features or components.")
    radius: float | None = Field(None, description="Only within this distance.")
    epsilon: float | None = Field(None, description="Only within this much on every dimension.")
    features: list[str] | None = Field(None, description="Only these features.")
    missing: Missing = Field("error", description="For needed features that `q` leaves out.")
    filter: dict[str, Any] | None = Field(None, description="Only samples with such metadata.")
    exclude_same: str | None = Field(
        None, description="Leave out the samples that share this metadata field with the query."
    )
    group_by: str | None = Field(None, description="The best sample for each value of this field.")
    min_version: int | None = Field(None, description="Wait for this version of the dataset.")
    if_version: int | None = Field(None, description="Answer 409 on any other version.")
    explain: bool = Field(False, description="Add the priorities and the share of the data read.")


class One(Search):
    """A search from one sample."""

    q: Values = Field(
        None, description="Raw values: `1.2,0.4,..` in the dataset's order, or `NAME:1.2,..`."
    )
    sample: list[str] | str | None = Field(
        None, description="Instead of `q`: a stored sample's id, or several for their mean."
    )
    metadata: Record | None = Field(None, description="The metadata of `q`, where it is needed.")


class Listed(Input):
    """Samples listed in JSON."""

    queries: list[Values] = Field(min_length=1, description="Each in any form that `q` takes.")
    sample_ids: list[str] | None = Field(None, description='By default "0", "1", ...')
    metadata: list[Record] | None = Field(None, description="One record for each query.")


Many = Listed | Upload


@contextmanager
def read_many(server: Server, features: Features, many: Many) -> Iterator[list[Queries]]:
    """The queries in order, in runs that give the same features."""
    if isinstance(many, Upload):
        upload = many.joining(zeros_missing=features.zeros_missing)
        with parsed(server, upload, features.place_of.keys()) as table:
            _check_count(server, features, len(table.values))
            yield [features.match(table)]
        return
    n = len(many.queries)
    _check_count(server, features, n)
    ids, records = many.sample_ids or list(map(str, range(n))), many.metadata or [{}] * n
    if len(ids) != n or len(records) != n:
        raise InvalidInput(
            f"`sample_ids` and `metadata` need an entry for each of the {n} queries."
        )
    each = []
    for q, record, id in zip(many.queries, records, ids, strict=True):
        try:
            each.append(features.read(q, record, id))
        except InvalidInput as error:
            raise InvalidInput(f"Query {id!r}: {error.detail}", **error.extra) from None
    runs = groupby(each, lambda one: None if one.given is None else one.given.tobytes())
    yield [_together(list(run)) for _, run in runs]


def how_read(table: Table) -> Document:
    """What a reply says of an uploaded file, whose misreading would otherwise go unseen."""
    return {"reading": table.reading or None, "warnings": table.reading.get("warnings", [])}


def _together(run: list[Queries]) -> Queries:
    return Queries(concatenate([one.table for one in run]), run[0].given)


def _check_count(server: Server, features: Features, n: int) -> None:
    if n > server.settings.max_batch_queries:
        raise TooLarge(server.settings.past("max_batch_queries", f"The batch has {n:,} queries"))
    server.memory.check(n * len(features.names) * 16, "This batch")
