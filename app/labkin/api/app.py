"""The FastAPI application."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from labkin.api import (
    checks,
    classify,
    datasets,
    health,
    jobs,
    keys,
    metrics,
    models,
    neighbors,
    page,
    problems,
    samples,
    views,
    webhooks,
)
from labkin.api.gate import Gate
from labkin.service.server import Server

# Routes are tried in order, so the busiest come first.
RESOURCES = (
    neighbors,
    classify,
    checks,
    datasets,
    samples,
    models,
    jobs,
    keys,
    webhooks,
    views,
    page,
    health,
    metrics,
)


def create_app(server: Server) -> FastAPI:
    app = FastAPIOffline(
        title="labkin",
        version=version("labkin"),
        summary="Label-free feature selection and exact neighbors for laboratory samples",
        routes=[route for resource in RESOURCES for route in resource.router.routes],
        redoc_url=None,
        static_url="/docs-static",
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # URLs hold sample values
    )
    app.state.server = server
    app.add_middleware(Gate, server=server)
    problems.install(app)
    return app
