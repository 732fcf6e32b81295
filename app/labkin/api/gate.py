"""What a request passes before its body is read: the key, and room to serve it."""

from base64 import b64decode
from contextlib import suppress

from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from labkin.api.problems import report
from labkin.errors import Busy, LabkinError
from labkin.service import keys
from labkin.service.call import Call
from labkin.service.server import Server

_PUBLIC = {"/", "/health", "/ready", "/docs", "/openapi.json"}
_PUBLIC_FOLDERS = ("/static/", "/docs-static/")


class Gate:
    """Plain ASGI middleware; it leaves the request's `Call` in the scope."""

    def __init__(self, app: ASGIApp, server: Server) -> None:
        self._app = app
        self._server = server
        self._in_flight = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or _is_public(scope["path"]):
            return await self._app(scope, receive, send)
        try:
            scope["call"] = self._admit(dict(scope["headers"]))
        except LabkinError as error:
            return await (await report(Request(scope), error))(scope, receive, send)
        self._in_flight += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._in_flight -= 1

    def _admit(self, headers: dict[bytes, bytes]) -> Call:
        call = Call(self._server, keys.authenticate(self._server, _secret(headers)))
        settings = self._server.settings
        if self._in_flight >= settings.max_requests:
            raise Busy(settings.past("max_requests", f"{self._in_flight} requests are in flight"))
        if idempotency_key := headers.get(b"idempotency-key"):
            call.receipt_id = keys.digest(f"{call.key.id}:{idempotency_key.hex()}")
        return call


def _is_public(path: str) -> bool:
    return path in _PUBLIC or path.startswith(_PUBLIC_FOLDERS)


def _secret(headers: dict[bytes, bytes]) -> str | None:
    scheme, _, credentials = headers.get(b"authorization", b"").partition(b" ")
    with suppress(ValueError):
        if b"x-api-key" in headers:
            return headers[b"x-api-key"].decode()
        if scheme.lower() == b"bearer":
            return credentials.strip().decode()
        if scheme.lower() == b"basic":
            return b64decode(credentials).decode().partition(":")[2]
    return None
