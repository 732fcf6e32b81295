"""SQL for keys, the audit trail and idempotency receipts."""

import time

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from labkin.store.database import newest
from labkin.store.schema import AuditEntry, Key, Receipt

RECEIPT_SECONDS = 7 * 24 * 3600


def all_keys(session: Session) -> list[Key]:
    return list(session.scalars(select(Key).order_by(Key.id)))


def newest_entries(
    session: Session, dataset: str | None, limit: int, before: str | None
) -> list[AuditEntry]:
    only = [AuditEntry.dataset == dataset] if dataset else []
    return newest(session, AuditEntry, limit, before, *only)


def forget_old_receipts(session: Session) -> None:
    session.execute(delete(Receipt).where(Receipt.created_at < time.time() - RECEIPT_SECONDS))
