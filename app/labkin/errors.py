"""Every error that labkin raises on purpose."""

from typing import Any


class LabkinError(Exception):
    """The message names the cause and the fix.

    `status` is the HTTP status that reports it; `extra` joins the problem document.
    """

    status = 500

    def __init__(self, detail: str, **extra: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.extra = extra


class Unauthorized(LabkinError):
    """No key, or one that is unknown or revoked."""

    status = 401


class Forbidden(LabkinError):
    """The key is valid but may not do this."""

    status = 403


class NotFound(LabkinError):
    """No such dataset, sample, model, job or key."""

    status = 404


class Conflict(LabkinError):
    """The request disagrees with what is stored."""

    status = 409


class TooLarge(LabkinError, ValueError):
    """Input past a limit; the message names the limit and its setting."""

    status = 413


class InvalidInput(LabkinError, ValueError):
    """Input that cannot be used as given."""

    status = 422


class Busy(LabkinError):
    """Too much work is waiting; a later retry can succeed."""

    status = 429


class Damaged(LabkinError):
    """A stored file fails its checksum, or a newer labkin wrote it."""


class Unavailable(LabkinError):
    """A server, database, queue or store cannot be reached."""

    status = 503


class StorageFull(LabkinError):
    """The disk has no room for this write."""

    status = 507
