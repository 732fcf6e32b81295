"""The log: a line of JSON for each event or, at a terminal, a line of text."""

import logging
import sys
import traceback
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import orjson

from labkin.errors import Damaged, StorageFull, Unavailable
from labkin.settings import Settings

logger = logging.getLogger("labkin")

Event = dict[str, Any]
Style = Callable[[Event], str]


def configure(settings: Settings) -> None:
    """Send labkin's and its libraries' records to standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(style(settings)))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logger.setLevel(settings.log_level.upper())
    # In an outage it would complain 20 times a second; the chores report that once.
    logging.getLogger("huey.consumer").setLevel(logging.CRITICAL)


def style(settings: Settings) -> Style:
    chosen = settings.log_format or ("text" if sys.stderr.isatty() else "json")
    return _as_text if chosen == "text" else _as_json


def event(seconds: float, level: str, message: str, fields: Event) -> Event:
    time = datetime.fromtimestamp(seconds, UTC)
    return {"time": time, "level": level, "message": message, **fields}


def explained(error: BaseException) -> Event:
    """What may be logged of an error. Any other kind's message could quote a sample's values."""
    if isinstance(error, Unavailable | Damaged | StorageFull):
        causes = str(error.__cause__ or "").splitlines()
        return {"error": error.detail} | ({"cause": causes[0]} if causes else {})
    trace = "".join(traceback.format_tb(error.__traceback__))
    return {"error": type(error).__name__, "trace": trace}


class _Formatter(logging.Formatter):
    def __init__(self, style: Style) -> None:
        super().__init__()
        self._line = style

    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        fields = getattr(record, "fields", {}) | (explained(error) if error else {})
        level = record.levelname.lower()
        return self._line(event(record.created, level, record.getMessage(), fields))


def _as_json(event: Event) -> str:
    return orjson.dumps(event).decode()


def _as_text(event: Event) -> str:
    time, level, message = (event.pop(name) for name in ("time", "level", "message"))
    trace = event.pop("trace", "")
    fields = "".join(f" {name}={value!r}" for name, value in event.items() if value is not None)
    return f"{time.astimezone():%H:%M:%S} {level:7} {message}{fields}\n{trace}".rstrip()
