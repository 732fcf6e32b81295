"""Request bodies, read within their limits: JSON, one vector, or uploaded files."""

import io
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from numpy.lib import format as npy
from numpy.typing import NDArray
from pydantic import BaseModel, ByteSize
from python_multipart.exceptions import FormParserError
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from xxhash import xxh3_128

from labkin.api.parameters import M, checked, in_url, merged, split
from labkin.errors import InvalidInput, TooLarge
from labkin.service.call import Call
from labkin.service.queries import Listed, Many
from labkin.service.uploads import SMALL_BYTES, Upload
from labkin.store.scratch import reporting_full_disk
from labkin.tables.documents import load_json
from labkin.tables.options import ReadOptions

NPY = "application/x-npy"
BINARY = {"schema": {"type": "string", "format": "binary"}}
_FORM = {"type": "object", "properties": dict.fromkeys(("file", "metadata"), BINARY["schema"])}
_FILE = {"multipart/form-data": {"schema": _FORM}, "application/octet-stream": BINARY}
_JSON_OBJECT = re.compile(rb"(\xef\xbb\xbf)?\s*\{")  # Windows puts a byte-order mark first


class Files(NamedTuple):
    table: Upload
    metadata: Upload | None = None

    def alone(self) -> Upload:
        if self.metadata:
            raise InvalidInput("This call takes no `metadata` part; send only `file`.")
        return self.table


class _FormParser(MultiPartParser):
    """Starlette drops a last part that was cut short, without a word."""

    ended = False

    def on_end(self) -> None:
        self.ended = True


def documented_file(json_schema: dict[str, Any] | None = None) -> dict[str, Any]:
    """The OpenAPI of a body that is a file, or JSON."""
    content = _FILE | {"application/json": {"schema": json_schema or {"type": "object"}}}
    return {"requestBody": {"required": True, "content": content}}


def documented_many(model: type[BaseModel]) -> dict[str, Any]:
    """The OpenAPI of what `many` reads."""
    listed, own = Listed.model_json_schema(), model.model_json_schema()["properties"]
    parameters = [
        {
            "name": name,
            "in": "query",
            "description": schema.get("description", ""),
            "schema": schema,
        }
        for name, schema in (ReadOptions.model_json_schema()["properties"] | own).items()
    ]
    return documented_file(listed | {"properties": listed["properties"] | own}) | {
        "parameters": parameters
    }


async def document(request: Request) -> Any:
    """The JSON body whatever its declared type, as `curl -d` declares none; or `q` as an array."""
    call: Call = request.scope["call"]
    data = b"".join([chunk async for chunk in _limited(request, "max_body_bytes")])
    if call.receipt_id:
        call.fingerprint = _fingerprint(request, data).hexdigest()
    if request.headers.get("content-type", "").startswith(NPY):
        return {"q": _vector(data)}
    return load_json(data, call.server.settings.max_json_depth) if data else {}


def note_no_body(request: Request) -> None:
    """Without a body, the method and the URL are all that a retry repeats."""
    request.scope["call"].fingerprint = _fingerprint(request, request.method.encode()).hexdigest()


@asynccontextmanager
async def files(request: Request, options: ReadOptions) -> AsyncIterator[Files]:
    """The body itself as a file, or a form's parts `file` and `metadata`."""
    call: Call = request.scope["call"]
    fingerprint = _fingerprint(request)

    async def receive(chunks: AsyncIterator[bytes], options: ReadOptions) -> Upload:
        fingerprint.update(repr(options.filename).encode())  # it may name the dataset
        held = bytearray()
        spilled = None
        async for chunk in chunks:
            fingerprint.update(chunk)
            held += chunk
            if len(held) > SMALL_BYTES:
                spilled = spilled or stack.enter_context(call.server.store.scratch.path())
                await run_in_threadpool(_append, spilled, held)
        if spilled:
            await run_in_threadpool(_append, spilled, held)
        elif not held:
            raise InvalidInput("The upload is empty. Send the file as the body, or as `file`.")
        return Upload(spilled or bytes(held), options)

    async with AsyncExitStack() as stack:
        body = _limited(request, "max_upload_bytes")
        if request.headers.get("content-type", "").startswith("multipart/form-data"):
            parts = await _parts(request, body, stack)
            named = options.model_copy(
                update={"filename": options.filename or parts["file"].filename}
            )
            found = Files(await receive(_chunks(parts["file"]), named))
            if extra := parts.get("metadata"):
                joined = await receive(_chunks(extra), ReadOptions(filename=extra.filename))
                found = Files(found.table, joined)
        else:
            found = Files(await receive(body, options))
        call.fingerprint = fingerprint.hexdigest()
        yield found


@asynccontextmanager
async def many(request: Request, model: type[M]) -> AsyncIterator[tuple[Many, M]]:
    """Samples as `queries` in JSON or as a file, and the other parameters as `model`."""
    url = in_url(request, ReadOptions, model)
    own = split(url, model)
    options = checked(ReadOptions, split(url, ReadOptions))
    async with files(request, options) as found:
        body = await run_in_threadpool(_listing, request.scope["call"], found.alone())
        if body is None or ("values" in body and not body.keys() & model.model_fields):  # a table
            yield found.table, checked(model, own | url)
        else:
            listed = checked(Listed, split(body, Listed))
            yield (
                listed,
                checked(model, merged(own | url | options.model_dump(exclude_unset=True), body)),
            )


async def _limited(request: Request, setting: str) -> AsyncGenerator[bytes]:
    settings = request.scope["call"].server.settings
    limit, size = getattr(settings, setting), 0
    declared = int(request.headers.get("content-length", 0))
    if declared <= limit:
        async for chunk in request.stream():
            if (size := size + len(chunk)) > limit:
                break
            yield chunk
        else:
            return
    shown = ByteSize(max(size, declared)).human_readable()
    raise TooLarge(settings.past(setting, f"The body has at least {shown}"))


async def _parts(
    request: Request, body: AsyncGenerator[bytes], stack: AsyncExitStack
) -> dict[str, UploadFile]:
    parser = _FormParser(request.headers, body, max_files=2)
    try:
        with reporting_full_disk():
            form = await parser.parse()
    except (MultiPartException, FormParserError) as error:
        raise InvalidInput(f"The multipart body cannot be read: {error}") from None
    stack.push_async_callback(form.close)
    if not parser.ended:
        raise InvalidInput("The multipart body stops before its closing boundary. Send it again.")
    parts = {name: part for name, part in form.items() if isinstance(part, UploadFile)}
    if len(parts) < len(form.multi_items()) or parts.keys() - {"metadata"} != {"file"}:
        raise InvalidInput(
            "A form holds a file named `file`, and may hold one named `metadata`. "
            "Other parameters go in the URL."
        )
    return parts


async def _chunks(part: UploadFile) -> AsyncIterator[bytes]:
    while chunk := await part.read(SMALL_BYTES):
        yield chunk


def _append(path: Path, held: bytearray) -> None:
    with path.open("ab") as file:
        file.write(held)
    held.clear()


def _fingerprint(request: Request, data: bytes = b"") -> xxh3_128:
    return xxh3_128(request.scope["raw_path"] + b"?" + request.scope["query_string"] + b" " + data)


def _listing(call: Call, upload: Upload) -> dict[str, Any] | None:
    """The body, if it is a JSON object."""
    source, settings = upload.source, call.server.settings
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        if not _JSON_OBJECT.match(file.read(64)):
            return None
        if file.seek(0, io.SEEK_END) > settings.max_body_bytes:
            raise TooLarge(settings.past("max_body_bytes", "The JSON body is too long"))
        file.seek(0)
        body: dict[str, Any] = load_json(file.read(), settings.max_json_depth)
    return body


def _vector(data: bytes) -> NDArray[Any]:
    start = data.find(b"\n", 10, 4096) + 1  # a .npy header ends with its only newline
    try:
        shape, dtype = _npy_header(data[:start])
        return np.atleast_1d(np.frombuffer(data, dtype, offset=start).reshape(shape).squeeze())
    except Exception:  # NumPy's header parser raises many kinds
        raise InvalidInput("The body is not a .npy array of numbers.") from None


@lru_cache(64)  # parsing one takes longer than a small search, and clients repeat them
def _npy_header(header: bytes) -> tuple[tuple[int, ...], np.dtype[Any]]:
    file = io.BytesIO(header)
    major, _ = npy.read_magic(file)
    shape, _, dtype = (npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0)(file)
    return shape, dtype
