"""One request's standing: who asks, what they may see, and the record of what they change."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import wraps
from typing import Any, Concatenate, ParamSpec, get_args

from sqlalchemy.orm import Session

from labkin.errors import Conflict, Forbidden, InvalidInput, LabkinError, NotFound
from labkin.service.server import Server
from labkin.store.schema import AuditEntry, Dataset, Document, Key, KeyScope, Receipt
from labkin.tables.metadata import unknown

P = ParamSpec("P")

_SCOPES = get_args(KeyScope)
_NOT_YOURS = "This key is limited to other datasets."


@dataclass(eq=False)
class Call:
    """`receipt_id` stands for the request's idempotency key, and `fingerprint` for its content."""

    server: Server
    key: Key
    receipt_id: str | None = None
    fingerprint: str = ""

    def require(self, scope: KeyScope) -> None:
        if _SCOPES.index(self.key.scope) < _SCOPES.index(scope):
            raise Forbidden(f"This needs a key with {scope} scope; this one has {self.key.scope}.")

    def require_access(self, dataset_name: str | None) -> None:
        """A limited key hears the same of what is not its own as of what does not exist (None)."""
        if self.key.datasets is not None and dataset_name not in self.key.datasets:
            raise Forbidden(_NOT_YOURS)

    def datasets(self) -> dict[str, Dataset]:
        """Those that the key may see, by name."""
        everything = self.server.catalog.datasets
        if self.key.datasets is None:
            return everything
        return {name: everything[name] for name in self.key.datasets if name in everything}

    def dataset(self, name: str | None) -> Dataset:
        """The dataset of this name or, without one, the only dataset."""
        visible = self.datasets()
        if name is None:
            if len(visible) != 1:
                raise InvalidInput(f"Name a `dataset`: there are {len(visible)}.")
            return next(iter(visible.values()))
        self.require_access(name)
        if name not in visible:
            raise NotFound(unknown("dataset", name, visible).detail)
        return visible[name]

    def dataset_and_model(self, name: str | None, model: str | None) -> tuple[Dataset, str | None]:
        """Resolve a `model` given as an id, an alias or `latest` to its dataset and its id."""
        if model is None:
            return self.dataset(name), None
        owner = self.server.catalog.dataset_of_model.get(model)
        if name is None and (owner or len(self.datasets()) != 1):
            self.require_access(owner.name if owner else None)
            if owner is None:
                raise NotFound(f"There is no model {model!r}. An alias needs `dataset` beside it.")
            return owner, model
        dataset = self.dataset(name)
        latest = dataset.models[-1] if model == "latest" and dataset.models else model
        id = dataset.aliases.get(model, latest)
        if id not in dataset.models:
            if name is None and model != "latest":
                self.require_access(None)
            raise NotFound(
                f"The dataset {dataset.name!r} has no model {model!r}. "
                "POST /select makes one, and GET /models lists them."
            )
        return dataset, id

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction whose result this server shows from the next request on."""
        with self.server.store.database.write(announce=True) as session:
            yield session
        self.server.catalog.refresh()

    def record(self, session: Session, action: str, dataset: Dataset | None, **detail: Any) -> None:
        """Add to the audit trail. Sample ids and values stay out of it: it outlives them."""
        name = dataset.name if dataset else None
        session.add(AuditEntry(key=self.key.name, action=action, dataset=name, detail=detail))

    def keep(self, session: Session, dataset: Dataset | None, reply: Document) -> Document:
        """Commit `reply` with the write, for a retry under the same idempotency key."""
        if self.receipt_id:
            if session.get(Receipt, self.receipt_id):
                raise Conflict("Another request with this Idempotency-Key came first.")
            owner = dataset.id if dataset else None
            session.add(
                Receipt(
                    id=self.receipt_id, dataset_id=owner, fingerprint=self.fingerprint, reply=reply
                )
            )
        return reply

    def replay(self) -> Document | None:
        """The reply that was kept under this idempotency key, if any."""
        if self.receipt_id is None:
            return None
        with self.server.store.database.read() as session:
            receipt = session.get(Receipt, self.receipt_id)
        if receipt and receipt.fingerprint != self.fingerprint:
            raise InvalidInput("This Idempotency-Key was used for another request; use a new one.")
        if receipt:
            self.server.catalog.refresh()  # another server may have made the write
        return receipt.reply if receipt else None


def once(
    write: Callable[Concatenate[Call, P], Document],
) -> Callable[Concatenate[Call, P], Document]:
    """Answer a retry with the reply that `write` kept, instead of writing again."""

    @wraps(write)
    def at_most_once(call: Call, /, *args: P.args, **kwargs: P.kwargs) -> Document:
        try:
            kept = call.replay()
            return write(call, *args, **kwargs) if kept is None else kept
        except LabkinError as error:
            if error.status < 500 and (kept := call.replay()) is not None:  # its twin won a race
                return kept
            raise

    return at_most_once


def timestamp(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def page(items: list[Document], limit: int, cursor_field: str = "id") -> Document:
    """A page of a list, from `items` that hold one more than `limit` if another page follows."""
    return {
        "items": items[:limit],
        "next": str(items[limit - 1][cursor_field]) if len(items) > limit else None,
    }
