"""/metrics"""

from fastapi import Response
from fastapi.responses import PlainTextResponse

from labkin.api.routing import Caller, new_router
from labkin.service import metrics

router = new_router("health")


@router.get("/metrics", response_class=PlainTextResponse)
def show_metrics(call: Caller) -> Response:
    """This server's counters, for Prometheus. The key must not be limited to datasets."""
    return Response(metrics.exposition(call), media_type="text/plain; version=0.0.4")
