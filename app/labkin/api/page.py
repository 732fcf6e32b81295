"""The web page at /, and its files under /static. Neither needs a key."""

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

_FILES = StaticFiles(packages=[("labkin", "web"), ("plotly", "package_data")])
_PLOTLY_STYLES = (
    "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='",  # empty: filled later, by script
    "'sha256-+T/hjl2XrgJTzSRmeB5fsPRFBPiVBrjXputZE8EKXwg='",  # unused; allowed to spare a warning
)
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    f"style-src 'self' 'unsafe-hashes' {' '.join(_PLOTLY_STYLES)}",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # so that an upgrade never mixes old modules with new
}


@router.get("/")
async def page(request: Request) -> Response:
    return await static_file(request, "index.html")


@router.get("/static/{name}")
async def static_file(request: Request, name: str) -> Response:
    response = await _FILES.get_response(name, request.scope)
    response.headers.update(_HEADERS)
    return response
