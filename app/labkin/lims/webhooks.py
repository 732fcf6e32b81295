"""Sending the deliveries that ended jobs left, signed as Standard Webhooks describes."""

import asyncio
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime

import httpx
import orjson
import standardwebhooks

from labkin.errors import StorageFull, Unavailable
from labkin.service.call import timestamp
from labkin.service.logs import logger
from labkin.store import webhooks
from labkin.store.database import Database
from labkin.store.schema import Delivery, Job, Webhook

TIMEOUT = 5  # seconds for a whole attempt
RETRY_DELAYS = (1, 5, 30, 300, 1800, 2 * 3600, 6 * 3600, 16 * 3600)


class Sender:
    """Each webhook is served by a thread of its own, so a slow receiver delays only itself."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._threads: dict[str, threading.Thread] = {}

    def send_due(self) -> None:
        with self._database.read() as session:
            due = webhooks.due(session)
        self._threads = {id: thread for id, thread in self._threads.items() if thread.is_alive()}
        for id in due - self._threads.keys():
            self._threads[id] = threading.Thread(target=self._serve, args=(id,), daemon=True)
            self._threads[id].start()

    def _serve(self, webhook_id: str) -> None:
        with suppress(Unavailable, StorageFull):  # the delivery stays owed
            while self._attempt_next(webhook_id):
                pass

    def _attempt_next(self, webhook_id: str) -> bool:
        with self._database.write() as session:
            delivery = webhooks.claim(session, webhook_id)
            if delivery is None:
                return False
            webhook = session.get_one(Webhook, webhook_id)
            body = _payload(session.get_one(Job, delivery.job_id))
        failure = asyncio.run(_post(webhook.url, _headers(webhook, delivery, body), body))
        retry = failure and delivery.attempts <= len(RETRY_DELAYS)
        with self._database.write() as session:
            if retry:
                webhooks.postpone(session, delivery, RETRY_DELAYS[delivery.attempts - 1])
            else:
                webhooks.settle(session, delivery)
        if failure:
            message = "Webhook %s did not accept job %s (%s); %s."
            outcome = "it will be sent again" if retry else "that was the last attempt"
            logger.warning(message, webhook_id, delivery.job_id, failure, outcome)
        return True


def _payload(job: Job) -> bytes:
    """A job's result and error may name samples, so they stay out."""
    data = {
        "id": job.id,
        "kind": job.kind,
        "status": job.status,
        "dataset": job.dataset_name,
        "model": job.model_id,
    }
    event = {"type": f"job.{job.status}", "timestamp": timestamp(job.finished_at), "data": data}
    return orjson.dumps(event)


def _headers(webhook: Webhook, delivery: Delivery, body: bytes) -> dict[str, str]:
    id, now = f"msg_{delivery.id}", datetime.now(UTC)
    return {
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": standardwebhooks.Webhook(webhook.secret).sign(id, now, body.decode()),
    }


async def _post(url: str, headers: dict[str, str], body: bytes) -> str | None:
    """The cause of failure, if any. httpx's own time-outs would restart with every byte."""
    try:
        async with (
            httpx.AsyncClient(verify=ssl.create_default_context(), trust_env=False) as http,
            asyncio.timeout(TIMEOUT),
            http.stream("POST", url, headers=headers, content=body) as reply,
        ):
            return None if reply.is_success else f"status {reply.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
        return type(error).__name__
