"""/webhooks"""

from typing import Annotated

from fastapi import Query, Response
from pydantic import Field, HttpUrl

from labkin.api.keys import ADMIN
from labkin.api.replies import OR_CSV, IdPaging, Output, Page, as_page
from labkin.api.routing import Caller, new_router
from labkin.errors import InvalidInput
from labkin.service import webhooks
from labkin.service.queries import Input
from labkin.store.schema import Document

router = new_router("webhooks")


class NewWebhook(Input):
    url: HttpUrl = Field(description="Gets a signed POST whenever a job ends.")


class Webhook(Output):
    id: str
    url: str
    pending: int = Field(description="The deliveries that it has not yet accepted.")
    created_at: str
    secret: str | None = Field(None, description="Shown once, when the webhook is made.")


@router.post("/webhooks", status_code=201, response_model=Webhook, openapi_extra=ADMIN)
def create_webhook(call: Caller, body: NewWebhook) -> Document:
    if body.url.username or body.url.password:
        raise InvalidInput(
            "`url` must hold no user or password, since it is listed. "
            "Let the receiver check the signature instead."
        )
    return webhooks.create(call, str(body.url))


@router.get("/webhooks", response_model=Page[Webhook], responses=OR_CSV, openapi_extra=ADMIN)
def list_webhooks(call: Caller, url: Annotated[IdPaging, Query()]) -> Response:
    return as_page(webhooks.listing(call, url.limit, url.cursor), url.format)


@router.delete("/webhooks/{id}", status_code=204, openapi_extra=ADMIN)
def delete_webhook(call: Caller, id: str) -> None:
    """Remove the webhook, with the deliveries that it is still owed."""
    webhooks.delete(call, id)
