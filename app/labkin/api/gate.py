"""What a request passes before its body is read: the key, and room to serve it."""

import asyncio
from base64 import b64decode
from contextlib import suppress

from fastapi import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from labkin.api.problems import report
from labkin.errors import Busy, LabkinError
from labkin.service import keys
from labkin.service.call import Call
from labkin.service.server import Server

_PUBLIC = {"/", "/health", "/ready", "/docs", "/openapi.json"}
_PUBLIC_FOLDERS = ("/static/", "/docs-static/")
_SMALL_BYTES = 1 << 20
_GROWTH = 8  # a JSON body's memory once it is parsed, over its size


class Stalled(LabkinError):
    """The client stopped sending its body."""

    status = 408


class Gate:
    """Plain ASGI middleware; it leaves the request's `Call` in the scope."""

    def __init__(self, app: ASGIApp, server: Server) -> None:
        self._app = app
        self._server = server
        self._traffic = server.traffic
        self._large_bodies: dict[int, int] = {}  # their sizes so far, by request

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or _is_public(scope["path"]):
            return await self._app(scope, receive, send)
        try:
            scope["call"] = self._admit(dict(scope["headers"]))
        except LabkinError as error:
            return await (await report(Request(scope), error))(scope, receive, send)
        self._traffic.in_flight += 1
        try:
            await self._app(scope, self._watched(receive, id(scope)), send)
        finally:
            self._traffic.in_flight -= 1
            self._large_bodies.pop(id(scope), None)

    def _admit(self, headers: dict[bytes, bytes]) -> Call:
        call = Call(self._server, keys.authenticate(self._server, _secret(headers)))
        settings, in_flight = self._server.settings, self._traffic.in_flight
        if in_flight >= settings.max_requests:
            raise Busy(settings.past("max_requests", f"{in_flight} requests are in flight"))
        if idempotency_key := headers.get(b"idempotency-key"):
            call.receipt_id = keys.digest(f"{call.key.id}:{idempotency_key.hex()}")
        return call

    def _watched(self, receive: Receive, request: int) -> Receive:
        """`receive`, but it gives up on a client that stalls, and on too many large bodies."""
        settings, size, more = self._server.settings, 0, True

        async def watched() -> Message:
            nonlocal size, more
            try:
                async with asyncio.timeout(settings.max_stall_seconds if more else None):
                    message = await receive()
            except TimeoutError:
                cause = "Nothing was stored: the body paused for too many seconds"
                raise Stalled(settings.past("max_stall_seconds", cause)) from None
            size, more = size + len(message.get("body", b"")), message.get("more_body", False)
            if size > _SMALL_BYTES:
                self._make_room(request, min(size, settings.max_body_bytes))  # more goes to disk
            return message

        return watched

    def _make_room(self, request: int, size: int) -> None:
        """The oldest large body always goes on, so that a crowd of them still makes progress."""
        bodies, settings = self._large_bodies, self._server.settings
        bodies[request] = size
        is_oldest = request == next(iter(bodies))
        if not is_oldest and sum(bodies.values()) * _GROWTH > settings.memory_budget:
            busy = "Other large requests hold the memory that this needs (try again shortly)"
            raise Busy(settings.past("memory_budget", busy))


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
