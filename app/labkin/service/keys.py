"""Keys: the first one, making and revoking others, and the trail of what each changed."""

import hashlib
import os
import secrets
import time
from pathlib import Path

from labkin.errors import Conflict, InvalidInput, NotFound, Unauthorized
from labkin.service.call import Call, once, page, timestamp
from labkin.service.logs import logger
from labkin.service.server import Server
from labkin.store import access
from labkin.store.schema import Document, Key, KeyScope

_FROM_SETTINGS = "environment"


def digest(secret: str) -> str:
    """A fast hash is enough, since a generated key has 256 random bits."""
    return hashlib.sha256(secret.encode()).hexdigest()


def authenticate(server: Server, secret: str | None) -> Key:
    server.catalog.require_fresh()
    if not secret:
        raise Unauthorized("Send an API key, as `Authorization: Bearer KEY` or `X-API-Key: KEY`.")
    if key := server.catalog.keys.get(digest(secret)):
        return key
    raise Unauthorized("This API key is unknown, or has been revoked.")


def ensure_first(server: Server) -> None:
    """Accept LABKIN_API_KEY, in place of its earlier value; without it, generate the first key."""
    given = server.settings.api_key
    with server.store.database.write(announce=True) as session:
        keys = access.all_keys(session)
        if given and all(key.digest != digest(given.get_secret_value()) for key in keys):
            for key in keys:
                if key.name == _FROM_SETTINGS and key.revoked_at is None:
                    key.revoked_at = time.time()
            session.add(_key(_FROM_SETTINGS, given.get_secret_value(), "admin", None))
        elif not keys:
            session.add(_key("admin", _save_new(server.settings.key_file), "admin", None))
    server.catalog.refresh()
    if given and digest(given.get_secret_value()) not in server.catalog.keys:
        logger.warning("The key in LABKIN_API_KEY was revoked, and stays so. Set a new one.")


@once
def create(call: Call, name: str, scope: KeyScope, datasets: list[str] | None) -> Document:
    if scope == "admin" and datasets is not None:
        raise InvalidInput("An admin key can make other keys, so it cannot be limited to datasets.")
    secret = _new_secret()
    with call.write() as session:
        taken = {key.name for key in access.all_keys(session) if key.revoked_at is None}
        if name in {*taken, _FROM_SETTINGS}:
            raise Conflict(f"The key name {name!r} is in use. Choose another, or revoke that key.")
        session.add(key := _key(name, secret, scope, datasets))
        session.flush()
        call.record(session, "key.create", None, name=name, scope=scope, datasets=datasets)
        return call.keep(session, None, _describe(key)) | {"key": secret}


def listing(call: Call, limit: int, cursor: str | None) -> Document:
    with call.server.store.database.read() as session:
        keys = access.all_keys(session)
    return page([_describe(key) for key in keys if key.id > (cursor or "")], limit)


@once
def revoke(call: Call, name: str) -> Document:
    with call.write() as session:
        active = {key.name: key for key in access.all_keys(session) if key.revoked_at is None}
        key = active.pop(name, None)
        if key is None:
            raise NotFound(f"No key in use is named {name!r}.")
        if all(other.scope != "admin" for other in active.values()):
            raise Conflict("This is the last admin key. Make another before revoking it.")
        key.revoked_at = time.time()
        call.record(session, "key.revoke", None, name=name)
        return call.keep(session, None, {})


def audit_trail(call: Call, dataset: str | None, limit: int, cursor: str | None) -> Document:
    with call.server.store.database.read() as session:
        entries = access.newest_entries(session, dataset, limit + 1, cursor)
    items = [
        {"id": entry.id, "at": timestamp(entry.created_at)}
        | {name: getattr(entry, name) for name in ("key", "action", "dataset", "detail")}
        for entry in entries
    ]
    return page(items, limit)


def _describe(key: Key) -> Document:
    return {
        "id": key.id,
        "name": key.name,
        "scope": key.scope,
        "datasets": key.datasets,
        "created_at": timestamp(key.created_at),
        "revoked_at": timestamp(key.revoked_at),
    }


def _key(name: str, secret: str, scope: KeyScope, datasets: list[str] | None) -> Key:
    return Key(name=name, digest=digest(secret), scope=scope, datasets=datasets)


def _new_secret() -> str:
    return f"lk_{secrets.token_urlsafe(32)}"


def _save_new(path: Path) -> str:
    """The file comes before the commit, so that a crash cannot leave a key that no one holds."""
    secret = _new_secret()
    path.unlink(missing_ok=True)
    path.touch(mode=0o600)
    with path.open("w") as file:
        print(secret, file=file, flush=True)
        os.fsync(file.fileno())
    return secret
