"""/keys and /audit"""

from typing import Annotated, Any

from fastapi import Query, Response
from pydantic import Field

from labkin.api.datasets import Name
from labkin.api.replies import OR_CSV, IdPaging, Output, Page, as_page
from labkin.api.routing import Caller, needs, new_router
from labkin.service import keys
from labkin.service.queries import Input
from labkin.store.schema import Document, KeyScope

router = new_router("keys")
ADMIN = needs("admin")


class NewKey(Input):
    name: Name
    scope: KeyScope = "read"
    datasets: list[Name] | None = Field(None, min_length=1, description="Only these datasets.")


class AuditListing(IdPaging):
    dataset: str | None = None


class Key(Output):
    name: str
    scope: KeyScope
    datasets: list[str] | None
    created_at: str
    revoked_at: str | None
    key: str | None = Field(None, description="Shown once, when the key is made.")


class AuditEntry(Output):
    at: str
    key: str
    action: str
    dataset: str | None
    detail: dict[str, Any]


@router.post("/keys", status_code=201, response_model=Key, openapi_extra=ADMIN)
def create_key(call: Caller, body: NewKey) -> Document:
    return keys.create(call, body.name, body.scope, body.datasets)


@router.get("/keys", response_model=Page[Key], responses=OR_CSV, openapi_extra=ADMIN)
def list_keys(call: Caller, url: Annotated[IdPaging, Query()]) -> Response:
    return as_page(keys.listing(call, url.limit, url.cursor), url.format)


@router.delete("/keys/{name}", status_code=204, openapi_extra=ADMIN)
def revoke_key(call: Caller, name: str) -> None:
    keys.revoke(call, name)


@router.get("/audit", response_model=Page[AuditEntry], responses=OR_CSV, openapi_extra=ADMIN)
def list_changes(call: Caller, url: Annotated[AuditListing, Query()]) -> Response:
    """Who changed what, newest first."""
    return as_page(keys.audit_trail(call, url.dataset, url.limit, url.cursor), url.format)
