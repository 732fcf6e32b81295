"""The client's calls for administrators: keys, webhooks and the server's state."""

from collections.abc import Iterator, Sequence
from typing import cast

from labkin.client.options import KeyScope
from labkin.client.replies import AuditEntry, Key, NewKey, Webhook
from labkin.client.session import Session, route
from labkin.errors import Conflict, Unavailable


class AdminCalls(Session):
    def api_keys(self) -> Iterator[Key]:
        return self.pages("/keys")

    def create_key(
        self, name: str, scope: KeyScope = "read", datasets: Sequence[str] | None = None
    ) -> NewKey:
        """Make a key, for all datasets or only some. Its secret is shown this once."""
        key = self._post("/keys", name=name, scope=scope, datasets=datasets)
        if not key.get("key"):
            raise Conflict(f"The reply with the secret was lost. Revoke {name!r}; make it again.")
        return cast(NewKey, key)

    def revoke_key(self, name: str) -> None:
        self.request("DELETE", route("keys", name))

    def audit(self, dataset: str | None = None) -> Iterator[AuditEntry]:
        """Who changed what, newest first."""
        return self.pages("/audit", dataset=dataset)

    def webhooks(self) -> Iterator[Webhook]:
        return self.pages("/webhooks")

    def create_webhook(self, url: str) -> Webhook:
        """Register an address that hears when a job ends. Its secret is shown this once."""
        return cast(Webhook, self._post("/webhooks", url=url))

    def delete_webhook(self, id: str) -> None:
        self.request("DELETE", route("webhooks", id))

    def metrics(self) -> str:
        """The server's counters, in Prometheus's text format."""
        return cast(bytes, self.request("GET", "/metrics")).decode()

    def is_alive(self) -> bool:
        return self._answers("/health")

    def is_ready(self) -> bool:
        """Whether the server is there, with its kernels compiled and its database in reach."""
        return self._answers("/ready")

    def _answers(self, path: str) -> bool:
        try:
            self._transport.send("GET", path, {}, b"", {}, retries=0)
        except Unavailable:
            return False
        return True
