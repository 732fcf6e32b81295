"""SQL for webhooks and the deliveries that are owed to them."""

import time

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from labkin.store.schema import Delivery, Webhook

_LEASE_SECONDS = 30  # longer than any attempt
_HOLD_SECONDS = 1  # until every server has loaded the model that the message names


def all_webhooks(session: Session) -> list[Webhook]:
    return list(session.scalars(select(Webhook).order_by(Webhook.id)))


def pending(session: Session) -> dict[str, int]:
    """How many deliveries each webhook is owed."""
    query = select(Delivery.webhook_id, func.count()).group_by(Delivery.webhook_id)
    return {row[0]: row[1] for row in session.execute(query)}


def due(session: Session) -> set[str]:
    """The webhooks that have a delivery to attempt now."""
    query = select(Delivery.webhook_id).where(_is_due()).distinct()
    return set(session.scalars(query))


def claim(session: Session, webhook_id: str) -> Delivery | None:
    """Take the delivery that has waited longest. It falls due again if its sender dies."""
    ready = Delivery.webhook_id == webhook_id, _is_due()
    delivery = session.scalar(select(Delivery).where(*ready).order_by(Delivery.due_at).limit(1))
    if delivery:
        delivery.attempts += 1
        delivery.due_at = time.time() + _LEASE_SECONDS
    return delivery


def postpone(session: Session, delivery: Delivery, seconds: float) -> None:
    session.execute(
        update(Delivery).where(Delivery.id == delivery.id).values(due_at=time.time() + seconds)
    )


def settle(session: Session, delivery: Delivery) -> None:
    session.execute(delete(Delivery).where(Delivery.id == delivery.id))


def _is_due() -> ColumnElement[bool]:
    now = time.time()
    return (Delivery.due_at <= now) & (Delivery.created_at <= now - _HOLD_SECONDS)
