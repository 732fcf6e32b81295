"""Requests to one server: its key, safe retries, and problem documents raised as errors."""

import io
import os
import ssl
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from time import sleep
from typing import IO, Any
from uuid import uuid4

import httpx
import orjson

from labkin.client.options import DEFAULT_URL
from labkin.client.payloads import as_json
from labkin.errors import Damaged, InvalidInput, LabkinError, Unauthorized, Unavailable

_ERRORS = {kind.status: kind for kind in LabkinError.__subclasses__() if kind is not Damaged}
_ERRORS |= {502: Unavailable, 504: Unavailable}  # a proxy's, while the server restarts
_PASSING = {429, 502, 503, 504}
_DROPPED = (httpx.NetworkError, httpx.RemoteProtocolError)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30
_CONNECT_SECONDS = 5

Content = bytes | IO[bytes] | Mapping[str, tuple[str, IO[bytes]]]


class Transport:
    def __init__(self, url: str | None, api_key: str | None, timeout: float) -> None:
        address = _address(url or os.environ.get("LABKIN_URL") or DEFAULT_URL)
        local = _is_loopback(address.host)
        key = api_key or os.environ.get("LABKIN_API_KEY") or (_generated_key() if local else "")
        if not key.strip().isprintable():
            raise InvalidInput("The API key holds a control character. Copy it again.")
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self._has_answered = False
        self._http = httpx.Client(
            auth=(address.username, address.password) if address.password else None,
            headers={b"Authorization": f"Bearer {key.strip()}".encode()} if key.strip() else {},
            timeout=httpx.Timeout(timeout, connect=_CONNECT_SECONDS),
            # Loading the certificates takes longer than most calls; a bare context trusts no one.
            verify=address.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            trust_env=not local or address.scheme == "https",  # no proxy may read a local key
        )

    def close(self) -> None:
        self._http.close()

    def send(
        self,
        method: str,
        path: str,
        params: Mapping[str, Any],
        content: Content,
        headers: Mapping[str, str],
        retries: int,
        progress: Callable[[int, int], object] | None = None,
        sink: IO[bytes] | None = None,
    ) -> Any:
        """The reply's JSON or bytes; with a `sink`, the bytes go there instead."""
        if not path.startswith("/"):
            raise InvalidInput(f"The path {path!r} must start with a slash.")
        headers = httpx.Headers(headers)
        if method != "GET":
            headers.setdefault("Idempotency-Key", uuid4().hex)
        attempt = 0
        while True:
            pause, may_retry = _FIRST_PAUSE * 2**attempt, attempt < retries
            request = self._request(method, path, params, content, headers)
            if progress:
                _report_progress(request, progress)
            try:
                response = self._exchange(request, sink)
            except httpx.RequestError as error:
                # A server that was never there is not restarting: say so at once.
                absent = isinstance(error, httpx.ConnectError) and not self._has_answered
                if absent or not may_retry or not isinstance(error, _DROPPED):
                    raise self._unreachable(error) from None
            else:
                if response.is_success:
                    return None if sink else _decoded(response)
                problem = self._problem(response)
                if not may_retry or response.status_code not in _PASSING or "job" in problem.extra:
                    raise problem
                with suppress(ValueError):
                    pause = max(pause, float(response.headers.get("Retry-After", "")))
            sleep(min(pause, _LONGEST_PAUSE))
            attempt += 1

    def _request(
        self,
        method: str,
        path: str,
        params: Mapping[str, Any],
        content: Content,
        headers: Mapping[str, str],
    ) -> httpx.Request:
        body: dict[str, Any] = {"files" if isinstance(content, Mapping) else "content": content}
        if not isinstance(content, bytes | Mapping):
            headers = {**headers, "Content-Length": str(content.seek(0, io.SEEK_END))}
            content.seek(0)
            body = {"content": iter(lambda: content.read(1 << 20), b"")}
        try:
            url = httpx.URL(self.url + path)
            url = url.copy_merge_params(_in_url(params)) if params else url
        except (httpx.InvalidURL, UnicodeError) as error:
            raise InvalidInput(f"The parameters do not fit in a URL: {error}.") from None
        return self._http.build_request(method, url, headers=headers, **body)

    def _exchange(self, request: httpx.Request, sink: IO[bytes] | None) -> httpx.Response:
        try:
            response = self._http.send(request, stream=True)
        except (httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError):
            self._has_answered = True
            raise
        self._has_answered = True
        try:
            if sink and response.is_success:
                sink.seek(0)
                sink.truncate()
                sink.writelines(response.iter_bytes())
            else:
                response.read()
        finally:
            response.close()
        return response

    def _unreachable(self, error: httpx.RequestError) -> Unavailable:
        cause = str(error).rstrip(".") or type(error).__name__
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
            return Unavailable(
                f"No server answers at {self.url} ({cause}). Start one with `labkin serve`, or "
                "set LABKIN_URL."
            )
        return Unavailable(f"The server at {self.url} did not finish its reply ({cause}).")

    def _problem(self, response: httpx.Response) -> LabkinError:
        status = response.status_code
        kind = _ERRORS.get(status, LabkinError)
        if response.headers.get("Content-Type") != "application/problem+json":
            error = kind(f"{self.url} answered {status} {response.reason_phrase}. Is it labkin?")
        elif kind is Unauthorized and "Authorization" not in response.request.headers:
            error = kind(
                f"The server at {self.url} needs an API key: set LABKIN_API_KEY. `labkin serve` "
                "keeps the first one in admin.key, in its data folder."
            )
        else:
            document = orjson.loads(response.content)
            standard = ("type", "title", "status", "detail")
            extra = {name: value for name, value in document.items() if name not in standard}
            error = kind(document.get("detail", response.reason_phrase), **extra)
        error.status = status
        return error


class _Counted(httpx.SyncByteStream):
    def __init__(self, chunks: Iterable[bytes], report: Callable[[int], object]) -> None:
        self._chunks, self._report = chunks, report

    def __iter__(self) -> Iterator[bytes]:
        sent = 0
        for chunk in self._chunks:
            yield chunk
            self._report(sent := sent + len(chunk))


def _report_progress(request: httpx.Request, progress: Callable[[int, int], object]) -> None:
    total = int(request.headers.get("Content-Length", 0))
    assert isinstance(request.stream, httpx.SyncByteStream)
    request.stream = _Counted(request.stream, lambda sent: progress(sent, total))


def _decoded(response: httpx.Response) -> Any:
    if response.headers.get("Content-Type", "").startswith("application/json"):
        return orjson.loads(response.content)
    return response.content if response.status_code != 204 else None


def _in_url(params: Mapping[str, Any]) -> dict[str, Any]:
    """An object is JSON, a list is a repeated parameter, and None is left out."""
    given = orjson.loads(as_json(params))
    for name in (name for name, value in given.items() if value == []):
        raise InvalidInput(f"`{name}` is empty. Give at least one, or leave it out.")
    return {
        name: as_json(value).decode() if isinstance(value, dict) else value
        for name, value in given.items()
        if value is not None
    }


def _address(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        address = httpx.URL(url)
        plain = address.host and not address.query and not address.fragment
        if address.scheme in ("http", "https") and plain and (address.port or 0) < 1 << 16:
            return address
    raise InvalidInput(f"The server's URL (LABKIN_URL) must look like {DEFAULT_URL}.")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _generated_key() -> str:
    with suppress(OSError):
        return Path(os.environ.get("LABKIN_DATA_DIR") or "labkin-data", "admin.key").read_text()
    return ""
