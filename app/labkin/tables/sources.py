"""From what was uploaded to plain bytes: compression, archives and text encodings."""

import bz2
import codecs
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import charset_normalizer
import numpy as np

from labkin.errors import InvalidInput
from labkin.tables.options import ReadLimits

File = IO[bytes]
Members = dict[str, Callable[[], File]]

CHUNK = 1 << 20
_CODECS: dict[bytes, Callable[[File], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_MOST_WRAPPINGS = 3
# Short tables give too little text to tell one code page from another, so others need `encoding`.
_NARROW, _WIDE = ["utf_8", "cp1252"], ["utf_16", "utf_16_le", "utf_32"]


def size_of(file: File) -> int:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    return size


def peek(file: File, size: int) -> bytes:
    file.seek(0)
    start = file.read(size)
    file.seek(0)
    return start


def inflated_size(data: bytes) -> Iterator[int]:
    """The sizes of the pieces that a zlib stream inflates to, none of which is kept."""
    stream = zlib.decompressobj()
    for start in range(0, len(data), CHUNK // 64):
        yield len(stream.decompress(data[start : start + CHUNK // 64]))


class Unpacker(ExitStack):
    """Opens the parts of one upload, counts what they unpack to, and closes them at the end."""

    def __init__(self, limits: ReadLimits) -> None:
        super().__init__()
        self.limits = limits
        self.packed = 0
        self.unpacked = 0

    def admit(self, file: File) -> File:
        """Take one of the files that were uploaded."""
        self.packed += size_of(self.enter_context(file))
        self.limits.check_bytes(self.packed)
        return file

    def decompressed(self, file: File) -> File:
        for _ in range(_MOST_WRAPPINGS):
            start = peek(file, 8)
            codec = next((one for magic, one in _CODECS.items() if start.startswith(magic)), None)
            if codec is None:
                break
            file = self._unpack(partial(codec, file), None if self.unpacked else file)
        return file

    def members(self, file: File) -> Members | None:
        """The files in an archive, without the hidden ones; None if `file` is no archive."""
        start = peek(file, 262)
        openers: dict[str, Callable[[], Any]]
        if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            archive = self.enter_context(zipfile.ZipFile(file))
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            self.limits.check_bytes(sum(entry.file_size for entry in entries), self.packed)
            openers = {entry.filename: partial(archive.open, entry) for entry in entries}
        elif start[257:] == b"ustar":
            tar = self.enter_context(tarfile.TarFile(fileobj=file))
            openers = {one.name: partial(tar.extractfile, one) for one in tar if one.isfile()}
        else:
            return None
        return {
            name: partial(self._unpack, opener)
            for name, opener in openers.items()
            if not PurePosixPath(name).name.startswith(".")
        }

    def _unpack(self, opener: Callable[[], File], upload: File | None = None) -> File:
        """A stream that runs at twice the ratio allowed is refused without reading on."""

        def chunks() -> Iterator[bytes]:
            with opener() as stream:
                while chunk := stream.read(CHUNK):
                    self.unpacked += len(chunk)
                    packed = min(self.packed, 2 * upload.tell()) if upload else self.packed
                    self.limits.check_bytes(self.unpacked, packed)
                    yield chunk

        return self._spool(chunks())

    def _spool(self, chunks: Iterable[bytes]) -> File:
        file = self.enter_context(SpooledTemporaryFile(16 * CHUNK))  # noqa: SIM115
        for chunk in chunks:
            file.write(chunk)
        file.seek(0)
        return file

    def as_utf8(self, file: File, encoding: str | None) -> tuple[File, str]:
        """The text in UTF-8 with no byte-order mark, and the encoding that it had."""
        encoding = encoding or _encoding_of(file)
        if encoding in ("ascii", "utf_8") and peek(file, 3) != codecs.BOM_UTF8:
            return file, "utf_8"
        file.seek(0)
        try:
            "".encode(encoding)  # refuses codecs, such as zlib, that are not text encodings
            texts = codecs.iterdecode(iter(partial(file.read, CHUNK), b""), encoding)
            return self._spool(text.removeprefix("\ufeff").encode() for text in texts), encoding
        except (LookupError, UnicodeError) as error:
            raise InvalidInput(
                f"The file cannot be read as {encoding} text ({error}). Set `encoding`."
            ) from None


def _encoding_of(file: File) -> str:
    """Judged by the first lines that are not ASCII, wherever in the file they are."""
    sample, encodings = peek(file, 1024), _WIDE
    if b"\0" not in sample[:4] and not sample.startswith((b"\xff\xfe", b"\xfe\xff")):
        chunks = iter(partial(file.read, CHUNK // 4), b"")
        chunk = next((one for one in chunks if np.frombuffer(one, np.uint8).max() > 127), b"")
        lines = (chunk + file.readline(CHUNK)).splitlines()
        sample = b"\n".join([line for line in lines if not line.isascii()][:20])
        encodings = _NARROW
    matches = charset_normalizer.from_bytes(sample, cp_isolation=encodings, threshold=9)
    # Valid UTF-8 is no accident, though a short sample may score better as Windows-1252.
    match = min(matches, key=lambda one: one.encoding != "utf_8", default=None)
    if match is None:
        raise InvalidInput(
            "The file is not in a format that labkin reads. If it is text, set `encoding`."
        )
    return match.encoding
