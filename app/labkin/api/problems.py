"""Every error as an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from labkin.errors import LabkinError
from labkin.service import logs

MEDIA_TYPE = "application/problem+json"
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


class Problem(BaseModel):
    """`detail` names the cause and the fix."""

    model_config = ConfigDict(extra="allow")

    type: str
    title: str
    status: int
    detail: str


_DOCUMENTED = {
    "description": "A problem document.",
    "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
}
RESPONSES: dict[int | str, dict[str, Any]] = {"4XX": _DOCUMENTED, "5XX": _DOCUMENTED}


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, **extra: Any
) -> Response:
    document = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    body = orjson.dumps(extra | document | {"detail": detail})
    return Response(body, status, headers or _HEADERS.get(status), MEDIA_TYPE)


async def report(request: Request, error: Exception) -> Response:
    if isinstance(error, LabkinError):
        if error.status >= 500:
            request.scope["failure"] = logs.explained(error)
        return problem(error.status, error.detail, **error.extra)
    if isinstance(error, HTTPException):
        detail = f"{error.detail}: {request.method} {request.url.path}. /docs lists every call."
        return problem(error.status_code, detail, error.headers)
    if isinstance(error, ClientDisconnect):
        return problem(400, "The connection closed before the body was whole; nothing was stored.")
    return problem(500, "labkin failed unexpectedly. The server's log has the cause.")


def install(app: FastAPI) -> None:
    for kind in (LabkinError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, report)
