"""/health and /ready, which need no key."""

from fastapi import APIRouter, Request

from labkin.api import problems
from labkin.errors import Unavailable
from labkin.service.server import Server

router = APIRouter(tags=["health"], responses=problems.RESPONSES)


@router.get("/health")
async def health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/ready")
async def ready(request: Request) -> dict[str, str]:
    """The search kernels are warm, and the database has answered lately."""
    server: Server = request.app.state.server
    server.catalog.require_fresh()
    if not server.warm.is_set():
        raise Unavailable("The search kernels are still being compiled. Try again shortly.")
    return {"status": "ready"}
