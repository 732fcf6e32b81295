"""What every call of the client is made of: a request, a paged list, or an upload."""

import math
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from labkin.client.payloads import Data, as_json, as_metadata, payload
from labkin.errors import InvalidInput, Unavailable

if TYPE_CHECKING:
    from labkin.client.transport import Content

Sent = Callable[[int, int], object]  # the bytes sent so far, and their total


class Session:
    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 600,
        retries: int = 4,
    ) -> None:
        """
        Args:
            url: by default LABKIN_URL, or else http://127.0.0.1:8000.
            api_key: by default LABKIN_API_KEY, or else, for a loopback URL only, the key that
                `labkin serve` generated in LABKIN_DATA_DIR.
            timeout: the seconds that the server may stay silent.
            retries: how often to repeat a call after a 429, a 503 or a dropped connection.
        """
        from labkin.client.transport import Transport  # httpx is most of a command's start-up

        self._transport = Transport(url, api_key, timeout)
        self._timeout, self._retries = timeout, retries

    @property
    def url(self) -> str:
        return self._transport.url

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        json: Any = None,
        content: "Content" = b"",
        headers: Mapping[str, str] | None = None,
        progress: Sent | None = None,
    ) -> Any:
        """Call any route. Returns the reply's JSON, its bytes if it is not JSON, or None.

        Raises:
            LabkinError: the subclass that matches the reply's status, with the server's detail.
        """
        if json is not None:
            content = as_json(json)
            headers = {"Content-Type": "application/json", **(headers or {})}
        return self._transport.send(
            method.upper(), path, params or {}, content, headers or {}, self._retries, progress
        )

    def pages(self, path: str, **params: Any) -> Iterator[Any]:
        """Every item of a paged list, fetched as it is needed."""
        params = {"limit": 1000} | params
        while True:
            page = self._call("GET", path, params=params)
            yield from page["items"]
            if page["next"] is None:
                return
            params["cursor"] = page["next"]

    def _call(self, method: str, path: str, **request: Any) -> Any:
        """A request whose reply is a JSON object."""
        reply = self.request(method, path, **request)
        if not isinstance(reply, dict):
            raise Unavailable(f"{self.url} did not answer in JSON. Is it labkin?")
        return reply

    def _post(self, path: str, **body: Any) -> Any:
        return self._call("POST", path, json=given(body))

    def _send_table(
        self,
        path: str,
        data: Data,
        params: Mapping[str, Any],
        progress: Sent | None = None,
        metadata: "Data | None" = None,
        idempotency_key: str | None = None,
    ) -> Any:
        with ExitStack() as stack:
            table = stack.enter_context(payload(data))
            content: Content = table.file
            if metadata is not None:
                joined = stack.enter_context(payload(as_metadata(metadata)))
                parts = {"file": table, "metadata": joined}
                content = {
                    name: (part.options.get("filename", name), part.file)
                    for name, part in parts.items()
                }
            return self._call(
                "POST",
                path,
                params=table.options | given(params),
                content=content,
                headers=given({"Idempotency-Key": idempotency_key and quote(idempotency_key)}),
                progress=progress,
            )

    def _ask_many(
        self, path: str, data: Data, params: Mapping[str, Any], progress: Sent | None = None
    ) -> Any:
        if isinstance(data, list | tuple):
            return self._post(path, queries=data, **given(params))
        return self._send_table(path, data, params, progress)

    def _download(self, path: str, params: Mapping[str, Any], target: Path) -> None:
        """`target` appears only once it is whole."""
        if target.exists() and not target.is_file():
            raise InvalidInput(f"{str(target)!r} is not a regular file. Give a file's path.")
        target = target.resolve()
        partial = target.with_name(f".{target.name}.{os.getpid()}.part")
        try:
            with partial.open("wb") as file:
                self._transport.send("GET", path, params, b"", {}, self._retries, sink=file)
            partial.replace(target)
        except OSError as error:
            raise InvalidInput(f"Cannot write {str(target)!r}: {error.strerror}.") from None
        finally:
            partial.unlink(missing_ok=True)


def route(*parts: str) -> str:
    """A path in which each part stays one segment, whatever it holds."""
    for part in parts:
        if not isinstance(part, str) or part in ("", ".", "..") or "/" in part:
            raise InvalidInput(f"{part!r:.80} cannot be a name or an id.")
    return "".join(f"/{quote(part, safe='', errors='replace')}" for part in parts)


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    for name, value in options.items():
        if isinstance(value, Real) and math.isnan(value):  # as JSON's null, it would be ignored
            raise InvalidInput(f"{name!r} is NaN. Give a number, or leave it out.")
    return {name: value for name, value in options.items() if value is not None}
