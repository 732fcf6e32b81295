"""Registering the addresses that hear when a job ends."""

import base64
import secrets
from urllib.parse import urlsplit

from labkin.errors import Conflict, NotFound
from labkin.service.call import Call, once, page, timestamp
from labkin.store import webhooks
from labkin.store.schema import Document, Webhook


@once
def create(call: Call, url: str) -> Document:
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    with call.write() as session:
        for other in webhooks.all_webhooks(session):
            if other.url == url:
                raise Conflict(f"This address is registered already, as webhook {other.id}.")
        session.add(webhook := Webhook(url=url, secret=secret))
        session.flush()
        call.record(session, "webhook.create", None, **_for_audit(webhook))
        return call.keep(session, None, _describe(webhook, 0)) | {"secret": secret}


def listing(call: Call, limit: int, cursor: str | None) -> Document:
    with call.server.store.database.read() as session:
        found, pending = webhooks.all_webhooks(session), webhooks.pending(session)
    items = [_describe(one, pending.get(one.id, 0)) for one in found if one.id > (cursor or "")]
    return page(items, limit)


@once
def delete(call: Call, id: str) -> Document:
    with call.write() as session:
        webhook = session.get(Webhook, id)
        if webhook is None:
            raise NotFound(f"There is no webhook {id!r}. GET /webhooks lists them.")
        session.delete(webhook)
        call.record(session, "webhook.delete", None, **_for_audit(webhook))
        return call.keep(session, None, {})


def _describe(webhook: Webhook, pending: int) -> Document:
    created_at = timestamp(webhook.created_at)
    return {"id": webhook.id, "url": webhook.url, "pending": pending, "created_at": created_at}


def _for_audit(webhook: Webhook) -> Document:
    """Only the host, since a receiver's path or query often holds its token."""
    return {"webhook": webhook.id, "host": urlsplit(webhook.url).hostname}
