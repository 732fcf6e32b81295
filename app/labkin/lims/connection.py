"""Reading JSON from a LIMS: from one origin, with retries, and through pages that shift."""

import ssl
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from time import sleep, time
from typing import Any

import httpx

from labkin.errors import InvalidInput, Unauthorized, Unavailable

Row = dict[str, Any]

_ATTEMPTS = 6
_PASSING = {408, 429, 500, 502, 503, 504}
_LONGEST_WAIT = 900  # seconds
_MOST_IDLE_PAGES = 20


class Connection(httpx.Client):
    """No redirect, link or proxy is followed, so the credentials reach `url`'s origin only."""

    def __init__(self, url: str, **credentials: Any) -> None:
        super().__init__(
            base_url=_checked(url),
            timeout=httpx.Timeout(120, connect=10),
            verify=ssl.create_default_context(),
            trust_env=False,
            **credentials,
        )

    def read_json(self, path: str, params: Row, needs: str) -> Row:
        """The JSON object at `path`, which must have the key `needs`."""
        reply = self._get_patiently(path, params)
        if reply.status_code in (401, 403):
            raise Unauthorized(
                f"The LIMS refused these credentials (status {reply.status_code}). "
                "Check them, and that they may read the results."
            )
        if reply.is_redirect:
            target = reply.headers.get("location", "").partition("?")[0]
            raise InvalidInput(
                f"The LIMS redirects to {target!r:.200}, and no redirect is followed. "
                "Check its address and the credentials."
            )
        document = _document(reply)
        if complaint := document.get("exception") or document.get("message"):
            raise InvalidInput(f"The LIMS answered: {complaint!r:.300}")
        if not reply.is_success or needs not in document:
            raise InvalidInput(
                f"{reply.url.copy_with(query=None)} answered with status {reply.status_code} and "
                f"no `{needs}` in JSON. Check the LIMS's address."
            )
        return document

    def _get_patiently(self, path: str, params: Row) -> httpx.Response:
        for attempt in range(1, _ATTEMPTS + 1):
            wait = 2.0**attempt / 4
            try:
                reply = self.get(path, params=params)
            except httpx.RequestError as error:
                cause = str(error) or type(error).__name__
            else:
                if reply.status_code not in _PASSING:
                    return reply
                cause, wait = f"status {reply.status_code}", max(wait, _retry_after(reply))
            if wait > _LONGEST_WAIT:
                raise Unavailable(f"The LIMS asks to be left alone for {wait:,.0f} seconds.")
            if attempt < _ATTEMPTS:
                sleep(wait)
        raise Unavailable(f"The LIMS at {self.base_url} failed {_ATTEMPTS} times: {cause}")


def paged(fetch: Callable[[int], list[Row]], key: Callable[[Row], Hashable]) -> Iterator[Row]:
    """Each row once, from the pages that `fetch(offset)` gives in a fixed order.

    A row deleted behind the offset pulls an unread one back past it. So each page begins on the
    last row of the one before, and one that does not begin on a known row is fetched further back.
    """
    seen: set[Hashable] = set()
    offset = step = idle = 0
    while idle < _MOST_IDLE_PAGES:
        rows = fetch(offset)
        if offset and (not rows or key(rows[0]) not in seen):
            offset = max(0, offset - step)
            continue
        fresh = {key(row): row for row in rows if key(row) not in seen}
        seen.update(fresh)
        yield from fresh.values()
        if len(rows) <= 1:
            return
        step = len(rows) - 1
        offset, idle = offset + step, 0 if fresh else idle + 1
    raise Unavailable("The LIMS keeps sending the same rows, so it cannot be read in pages.")


def _checked(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        parsed = httpx.URL(url)
        if parsed.userinfo:
            raise InvalidInput("The LIMS's address must hold no user or password.")
        if parsed.scheme in ("http", "https") and parsed.host and not parsed.query:
            return parsed
    raise InvalidInput(
        "The LIMS's address must be like https://lims.example.org/path, with no `?`."
    )


def _document(reply: httpx.Response) -> Row:
    with suppress(ValueError):
        if isinstance(document := reply.json(), dict):
            return document
    return {}


def _retry_after(reply: httpx.Response) -> float:
    """The header holds seconds or a date."""
    text = reply.headers.get("retry-after", "")
    with suppress(ValueError):
        return float(text) if text.isdecimal() else parsedate_to_datetime(text).timestamp() - time()
    return 0
