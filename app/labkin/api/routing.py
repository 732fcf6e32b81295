"""How an endpoint gets its arguments and gives its reply."""

from collections.abc import Callable, Coroutine
from inspect import iscoroutinefunction
from typing import Annotated, Any, get_type_hints

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from labkin.api import bodies, problems
from labkin.api.parameters import checked, in_url, merged, split
from labkin.api.replies import as_json
from labkin.service.call import Call
from labkin.service.queries import Input
from labkin.store.schema import KeyScope

Caller = Annotated[Call, Depends(HTTPBearer())]  # the dependency only documents the key


class Route(APIRoute):
    """Fills an endpoint's `call`, `request`, `url`, `body` and path arguments, by those names.

    FastAPI's own filling costs more than a search, and lets unknown parameters pass. It still
    writes the OpenAPI document from the same signature. A `body`'s fields may stand in the URL.
    An endpoint that takes `request` without `url` reads all its parameters itself.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        endpoint, hints = self.endpoint, get_type_hints(self.endpoint)
        is_async = iscoroutinefunction(endpoint)
        url_model, body_model = hints.get("url", Input), hints.get("body")
        reads_its_own = "request" in hints and "url" not in hints
        scope = scope_of(self)

        async def handle(request: Request) -> Response:
            call: Call = request.scope["call"]
            call.require(scope)
            arguments = {"call": call, "request": request, **request.path_params}
            if not reads_its_own:
                given = in_url(request, url_model, body_model or Input)
                if body_model:
                    rest, given = given, split(given, url_model)
                    arguments["body"] = checked(
                        body_model, merged(rest, await bodies.document(request))
                    )
                elif call.receipt_id:
                    bodies.note_no_body(request)
                arguments["url"] = checked(url_model, given)
            arguments = {name: arguments[name] for name in hints if name != "return"}
            reply = await (
                endpoint(**arguments) if is_async else run_in_threadpool(endpoint, **arguments)
            )
            if reply is None:
                return Response(status_code=204)
            return reply if isinstance(reply, Response) else as_json(reply, self.status_code or 200)

        return handle


def new_router(tag: str) -> APIRouter:
    return APIRouter(route_class=Route, tags=[tag], responses=problems.RESPONSES)


def needs(scope: KeyScope) -> dict[str, Any]:
    """For `openapi_extra`. Unless told, a GET needs read scope and all else needs write scope."""
    return {"x-scope": scope}


def scope_of(route: APIRoute) -> KeyScope:
    usual = "read" if "GET" in (route.methods or ()) else "write"
    scope: KeyScope = (route.openapi_extra or {}).get("x-scope", usual)
    return scope
