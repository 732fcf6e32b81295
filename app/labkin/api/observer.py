"""Gives each request an id, and notes how it went."""

import re
import secrets
import time
from collections.abc import Awaitable
from itertools import count

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from labkin.service import logs
from labkin.service.traffic import Served, Traffic

_HEADER = b"x-request-id"
_PLAIN = re.compile(rb"[\w.:-]{1,64}")


class Observer:
    """Plain ASGI middleware, outside all others, so that it sees every reply."""

    def __init__(self, app: ASGIApp, traffic: Traffic) -> None:
        self._app = app
        self._served = traffic.served
        self._ids = count(secrets.randbits(63))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500
        id = dict(scope["headers"]).get(_HEADER)
        if id is None or not _PLAIN.fullmatch(id):
            id = b"%016x" % next(self._ids)

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (_HEADER, id)]
            return send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:  # the application has already answered 500
            scope["failure"] = logs.explained(error)
        route, call = scope.get("route"), scope.get("call")
        self._served.append(
            Served(
                time.time(),
                id.decode(),
                scope["method"],
                route.path if route else "*",
                status,
                time.perf_counter() - started,
                call.key.name if call else None,
                scope.get("failure"),
            )
        )
