"""Delimited text as the spans of its cells.

CSV libraries build an object a column, which is ruinous at 500,000 columns. Here a block of
lines is one flat run of cells whatever its shape, and Arrow converts all its numbers in one call.
"""

import re
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from labkin.errors import InvalidInput
from labkin.tables.cells import EMPTY, MALFORMED, MISSING, NUMBER, WORD, Kinds, Notation, parse_text
from labkin.tables.sources import CHUNK, File, size_of
from labkin.tables.table import Indices, Mask

Selection = Indices | slice
Offsets = NDArray[np.int32]
Parsed = tuple[NDArray[np.float64], Kinds]

_QUOTE, _SPACE, _LF, _CR = b'" \n\r'
_SWAP_MARKS = bytes.maketrans(b",.", b".,")
_PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_NAME = r"^[A-Za-z].*[0-9]"  # such as gene12, which no rule takes for anything but a word
_MANY_TEXTS = 1000
_BLOCK_BYTES = 1 << 20  # larger blocks leave the cache; smaller ones contend for the GIL
_PROBE_STEP = 97  # where every such cell is a number, all are tried as numbers first
_MOST_PADDING = 32  # longer runs of spaces are left to the rules for single cells


class Chunk(NamedTuple):
    """Whole rows from byte `offset`; `quoted` spans the cells that hold a delimiter or line end."""

    data: bytes
    offset: int
    quoted: list[tuple[int, int]]


class Text(NamedTuple):
    """UTF-8 delimited text that lies in `file` from byte `start` up to byte `end`."""

    file: File
    delimiter: str
    start: int = 0
    end: int = sys.maxsize

    def size(self) -> int:
        return min(self.end, size_of(self.file))

    def chunks(self, offset: int, size: int = _BLOCK_BYTES, more_lines: int = 1) -> Iterator[Chunk]:
        mark = re.escape(self.delimiter).encode()
        quoted_cell = re.compile(
            rb'"(?:(?<![^%b\r\n]")|(?<=%b "))(?:[^"%b\r\n]++|"")*+[%b\r\n](?:[^"]++|"")*+'
            rb'(?:"(?= *[%b\r\n])|(\Z))' % ((mark,) * 5)
        )
        data = b""
        while more := self._read(offset + len(data), max(size, len(data)), more_lines):
            data += more
            cells = list(quoted_cell.finditer(data)) if b'"' in data else []
            if not cells or cells[-1][1] is None:
                yield Chunk(data, offset, [cell.span() for cell in cells])
                offset, data = offset + len(data), b""
        if data:
            line = self.line_at(offset + cells[-1].start())
            raise InvalidInput(f"The quotation mark that opens a cell on line {line} never closes.")

    def _read(self, offset: int, size: int, more_lines: int = 1) -> bytes:
        self.file.seek(offset)
        data = b"".join([self.file.read(size), *(self.file.readline() for _ in range(more_lines))])
        data = data[: max(0, self.end - offset)]
        return data + b"\n" if data and data[-1] != _LF else data

    def lines_between(self, start: int, end: int = sys.maxsize) -> int:
        count = 0
        while start < end and (data := self._read(start, CHUNK // 4)[: end - start]):
            count, start = count + count_lines(data), start + len(data)
        return count

    def line_at(self, offset: int) -> int:
        return 1 + self.lines_between(0, offset)

    def offset_of(self, line: int) -> int:
        offset = 0
        while line > 1 and (data := self._read(offset, CHUNK // 4)):
            lines = data.splitlines(keepends=True)[: line - 1]
            offset, line = offset + sum(map(len, lines)), line - len(lines)
        return offset


def count_lines(data: bytes) -> int:
    codes = np.frombuffer(data, np.uint8)
    ends = codes == _LF
    if b"\r" in data:
        alone = codes == _CR
        alone[:-1] &= ~ends[1:]
        ends |= alone
    return int(np.count_nonzero(ends))


class Block:
    """A chunk's cells. Row `r` is the `widths[r]` cells from `firsts[r]`; no row is blank."""

    def __init__(self, chunk: Chunk, delimiter: str) -> None:
        if len(chunk.data) >= 1 << 31:
            raise InvalidInput("The file has 2 GiB of text with no line feed. Is it a table?")
        self.data, self.offset = chunk.data, chunk.offset
        self.bytes = np.frombuffer(self.data, np.uint8)
        is_end = self.bytes == _LF
        if b"\r" in self.data:
            is_end |= self.bytes == _CR
        line_ends = np.flatnonzero(is_end)
        is_end |= self.bytes == ord(delimiter)
        for start, end in chunk.quoted:
            is_end[start:end] = False
        self.ends = np.flatnonzero(is_end).astype(np.int32)
        self.starts = np.empty_like(self.ends)
        self.starts[0] = 0
        np.add(self.ends[:-1], 1, out=self.starts[1:])
        lasts = self.ends.searchsorted(line_ends[is_end[line_ends]].astype(np.int32))
        self.row_offsets = self.starts[np.r_[0, lasts[:-1] + 1]].astype(np.intp) + self.offset
        if delimiter == " ":
            lasts = self._merge_spaces(lasts)
        self._trim()
        self.firsts = np.r_[0, lasts[:-1] + 1]
        self.widths = lasts + 1 - self.firsts
        self.keep(np.logical_or.reduceat(self.ends > self.starts, self.firsts))

    def _merge_spaces(self, lasts: Indices) -> Indices:
        kept = self.ends > self.starts
        kept[lasts] |= ~np.logical_or.reduceat(kept, np.r_[0, lasts[:-1] + 1])
        self.starts, self.ends = self.starts[kept], self.ends[kept]
        return np.cumsum(kept)[lasts] - 1

    def _trim(self) -> None:
        """Leave padding, then enclosing quotes, out of the spans."""
        starts, ends = self.starts, self.ends
        if b" " in self.data:
            for edge, inside, step in ((starts, 0, 1), (ends, -1, -1)):
                padded = np.flatnonzero(self.bytes.take(edge + inside) == _SPACE)
                for _ in range(_MOST_PADDING):
                    if not len(padded := padded[starts[padded] < ends[padded]]):
                        break
                    edge[padded] += step
                    padded = padded[self.bytes[edge[padded] + inside] == _SPACE]
        if b'"' in self.data:
            at = np.flatnonzero(self.bytes.take(starts) == _QUOTE)
            at = at[(self.bytes[ends[at] - 1] == _QUOTE) & (ends[at] - starts[at] > 1)]
            starts[at] += 1
            ends[at] -= 1

    def keep(self, rows: Mask | Selection) -> None:
        self.firsts, self.widths = self.firsts[rows], self.widths[rows]
        self.row_offsets = self.row_offsets[rows]

    def pad(self, rows: Mask, width: int) -> None:
        """Give `rows` empty cells up to `width`."""
        added = (width - self.widths) * rows
        at = np.repeat(self.firsts + self.widths, added)
        empty = self.ends[at - 1]
        self.starts, self.ends = np.insert(self.starts, at, empty), np.insert(self.ends, at, empty)
        self.firsts, self.widths = self.firsts + np.cumsum(added) - added, self.widths + added

    def texts(self, cells: Selection) -> list[str]:
        data = self.data
        spans = zip(self.starts[cells].tolist(), self.ends[cells].tolist(), strict=True)
        return [
            (
                data[start:end].replace(b'""', b'"')
                if data[start - 1] == _QUOTE
                else data[start:end]
            ).decode()
            for start, end in spans
        ]

    def row(self, row: int) -> list[str]:
        return self.texts(slice(self.firsts[row], self.firsts[row] + self.widths[row]))

    def numbers(self, cells: Indices, notation: Notation) -> Parsed:
        """The value and the kind of each of `cells`, which ascend."""
        return self._parse(self.starts.take(cells), self.ends.take(cells), notation)

    def matrix(self, columns: Indices, notation: Notation) -> Parsed:
        """As `numbers`, for `columns` of every row. Copying a run is quicker than gathering it."""
        shape = len(self.firsts), len(columns)
        if all(shape) and columns[-1] - columns[0] + 1 == len(columns):
            firsts = self.firsts + columns[0]
            starts = sliding_window_view(self.starts, len(columns))[firsts]
            ends = sliding_window_view(self.ends, len(columns))[firsts]
            values, kinds = self._parse(starts.ravel(), ends.ravel(), notation)
        else:
            values, kinds = self.numbers((self.firsts[:, None] + columns).ravel(), notation)
        return values.reshape(shape), kinds.reshape(shape)

    def _parse(self, starts: Offsets, ends: Offsets, notation: Notation) -> Parsed:
        data = self.data.translate(_SWAP_MARKS) if notation.decimal == "," else self.data
        plain = ends > starts
        if not self._look_plain(starts[::_PROBE_STEP], ends[::_PROBE_STEP]).all():
            plain &= self._look_plain(starts, ends)
        try:
            values = _convert(data, starts, ends, plain)
        except pa.ArrowInvalid:
            matches = pc.match_substring_regex(_strings(data, starts, ends, plain), _PLAIN_NUMBER)
            plain = matches.fill_null(False).to_numpy(zero_copy_only=False)[::2].copy()
            values = _convert(data, starts, ends, plain)
        kinds = np.full(len(values), NUMBER, np.uint8)
        if not plain.all():
            odd = np.flatnonzero(~plain)
            kinds[odd], values[odd] = self._singly(starts[odd], ends[odd], notation)
        if not np.isfinite(values).all():  # Arrow takes nan and inf for numbers
            kinds[np.isnan(values) & plain], kinds[np.isinf(values)] = MISSING, MALFORMED
        return values, kinds

    def _look_plain(self, starts: Offsets, ends: Offsets) -> Mask:
        """A byte from + to 9, and a digit last: nearly always a number."""
        return (self.bytes.take(starts) - 43 < 15) & (self.bytes.take(ends - 1) - 48 < 10)

    def _singly(self, starts: Offsets, ends: Offsets, notation: Notation) -> Parsed:
        """Apply the rules for one cell, once for each distinct text."""
        encoded = _strings(self.data, starts, ends, ends > starts).dictionary_encode()
        texts, codes = encoded.dictionary, encoded.indices.fill_null(-1).to_numpy()[::2]
        kinds, values = np.full(len(texts) + 1, WORD, np.uint8), np.full(len(texts) + 1, np.nan)
        kinds[-1], unsure = EMPTY, np.arange(len(texts))
        if len(texts) > _MANY_TEXTS and not notation.missing:
            names = pc.match_substring_regex(texts, _NAME).to_numpy(zero_copy_only=False)
            unsure = unsure[~names]
        for at, text in zip(unsure.tolist(), texts.take(unsure).to_pylist(), strict=True):
            kinds[at], values[at] = parse_text(text, notation)
        return kinds[codes], values[codes]


def _strings(data: bytes, starts: Offsets, ends: Offsets, wanted: Mask) -> Any:
    """The cells as the even items of an Arrow array over `data`; the gaps between are null."""
    offsets = np.empty(2 * len(starts) + 1, np.int32)
    offsets[:-1:2], offsets[1::2], offsets[-1] = starts, ends, len(data)
    valid = np.packbits(wanted.astype("<u2").view(np.uint8), bitorder="little")
    buffers = [pa.py_buffer(part) for part in (valid, offsets, data)]
    return pa.Array.from_buffers(pa.string(), 2 * len(starts), buffers)


def _convert(data: bytes, starts: Offsets, ends: Offsets, wanted: Mask) -> NDArray[np.float64]:
    converted = _strings(data, starts, ends, wanted).cast(pa.float64())
    return np.frombuffer(converted.buffers()[1], np.float64, 2 * len(starts))[::2].copy()
