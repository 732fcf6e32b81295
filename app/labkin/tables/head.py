"""The first rows of delimited text: its delimiter, its decimal mark and where its table starts."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from labkin.cached import cached
from labkin.errors import InvalidInput
from labkin.tables import rules
from labkin.tables.cells import EMPTY, MALFORMED, NUMBER, WORD, Kinds, Notation
from labkin.tables.draft import Request
from labkin.tables.options import ReadOptions
from labkin.tables.sources import CHUNK, File
from labkin.tables.spans import Block, Text, count_lines
from labkin.tables.table import Indices, Mask
from labkin.tables.texts import unescape

_BYTES, _LINES = 1 << 17, 8  # the head is this many bytes and then this many lines
_MOST_ROWS, _MOST_CELLS = 1000, 1 << 23
CELLS_PER_TEXT = 8  # a Python string takes the memory of this many numbers
_NAMED_DELIMITERS = {"tab": "\t", "space": " "}
_ZERO_PADDED = re.compile(r"0\d+")
_QUOTED = re.compile(r'"[^"]*"')
_NUMBER_LIKE = re.compile(r" *[-+<>]? ?[\d.,]*\d([eE][-+]?\d+)? *")
# Numbers that only one decimal mark explains: 1,234 and 1.234 could be either.
_TELLING = (
    r"[-+<> ]*(?![1-9]\d{{0,2}}[{0}]\d{{3}}$)(\d+([{1}\s']\d{{3}})*)?[{0}]\d+([eE][-+]?\d+)?%?"
)
_DECIMALS = {mark: re.compile(_TELLING.format(mark, other)) for mark, other in (".,", ",.")}


def find_delimiter(file: File, options: ReadOptions) -> str:
    """The one that splits the lines most evenly, and into the most numbers."""
    if options.delimiter:
        return _NAMED_DELIMITERS.get(options.delimiter, options.delimiter)
    file.seek(0)
    start = (file.read(_BYTES // 4) + file.readline() + file.readline()).decode(errors="replace")
    if declared := re.match(rf'"?(?:sep=|{rules.EXPORT_ID}"?)([\t,;|])', start):
        return declared[1]
    lines = [line for line in re.split("[\r\n]", _QUOTED.sub("0", start)) if line.strip()]
    lines = [line for line in lines if line[0] != "#"] or lines
    lines = lines[:: len(lines) // 24 + 1]
    scores = {mark: _score(lines, mark) for mark in "\t;,|"}
    if scores["\t"] > 0.1 and sum("\t" in line for line in lines) > len(lines) * 0.8:
        return "\t"
    best = max(scores, key=scores.__getitem__)
    if scores[best] <= 0.1 and _score([" ".join(line.split()) for line in lines], " ") > 0.25:
        return " "
    return best if scores[best] else ","


def _score(lines: list[str], mark: str) -> float:
    counts = Counter(line.count(mark) for line in lines if mark in line)
    if not counts:
        return 0.0
    cells = [cell for line in lines if mark in line for cell in line.split(mark, 40)[:40] if cell]
    numbers = sum(bool(_NUMBER_LIKE.fullmatch(cell)) for cell in cells) / max(1, len(cells))
    return max(counts.values()) / len(lines) * (0.1 + numbers)


def clean(text: str) -> str:
    """Without padding, and with accents in one form: macOS writes them as separate characters."""
    if text.isalnum() and text.isascii():
        return text
    text = unicodedata.normalize("NFC", text.strip().strip("\0"))
    return unescape(text) if "'" in text else text


def all_rows(text: Text, offset: int, request: Request) -> Iterator[tuple[int, list[str]]]:
    """Each row from byte `offset` on, with its own offset. For tables that are mostly words."""
    count = 0
    for chunk in text.chunks(offset):
        block = Block(chunk, text.delimiter)
        count += len(block.ends)
        request.limits.check_cells(count * CELLS_PER_TEXT)
        for row, at in enumerate(block.row_offsets.tolist()):
            yield at, list(map(clean, block.row(row)))


def is_value(kinds: Kinds) -> Mask:
    return (kinds >= NUMBER) & (kinds <= MALFORMED)


class Head:
    """The first rows, with the `values` and `kinds` of their cells as padded matrices."""

    def __init__(self, text: Text, request: Request, more_lines: int = 0) -> None:
        self.text, self.limits, options = text, request.limits, request.options
        size = text.size()
        lines = _LINES + max(options.header_row or 0, options.data_row or 0, more_lines)
        chunk = next(text.chunks(text.start, _BYTES, min(lines, _MOST_ROWS)), None)
        if chunk and len(chunk.data) > CHUNK:
            request.limits.check_cells(chunk.data.count(text.delimiter.encode()))
        if chunk is None or not len((block := Block(chunk, text.delimiter)).firsts):
            raise InvalidInput("The file is empty.")
        self.block = block
        self.n_rows = round(len(block.firsts) * max(1, (size - text.start) / len(chunk.data)))
        block.keep(slice(min(_MOST_ROWS, max(2 * _LINES, _MOST_CELLS // block.widths.max()))))
        self.widths = block.widths
        present = np.arange(self.widths.max()) < self.widths[:, None]
        cells = (block.firsts[:, None] + np.arange(present.shape[1]))[present]
        decimal = options.decimal or self._find_decimal(cells)
        self.notation = Notation(decimal, frozenset(options.missing_values or ()))
        self.values, self.kinds = np.full(present.shape, np.nan), np.zeros(present.shape, np.uint8)
        self.values[present], self.kinds[present] = block.numbers(cells, self.notation)

    def _find_decimal(self, cells: Indices) -> str | None:
        cells = cells[self.widths[0] :] if len(self.widths) > 1 else cells
        texts = self.block.texts(cells[:: len(cells) // 499 + 1])
        points, commas = (sum(map(bool, map(_DECIMALS[m].fullmatch, texts))) for m in ".,")
        if commas > points and self.corners[0] + self.text.delimiter != f"{rules.EXPORT_ID},":
            return ","
        return "." if points or self.text.delimiter == "," else None

    def row(self, row: int) -> list[str]:
        return list(map(clean, self.block.row(row)))

    def column(self, column: int, rows: Indices) -> list[str]:
        widths = self.widths[rows]
        cells = self.block.texts(self.block.firsts[rows] + np.minimum(column, widths - 1))
        return [clean(cell) if ok else "" for cell, ok in zip(cells, widths > column, strict=True)]

    @cached
    def corners(self) -> list[str]:
        return self.column(0, np.arange(len(self.widths)))

    def row_at(self, line: int, option: str) -> int:
        """The first row on or after `line`."""
        at, last = self.text.line_at(self.block.offset), 0
        for row, offset in enumerate((self.block.row_offsets - self.block.offset).tolist()):
            at, last = at + count_lines(self.block.data[last:offset]), offset
            if at >= line:
                return row
        raise InvalidInput(f"`{option}` is {line}, but the table's first rows end at line {at}.")

    def line(self, row: int) -> int:
        return self.text.line_at(int(self.block.row_offsets[row]))


@dataclass
class Outline:
    """Which of the head's rows are the header, the annotations and the data."""

    head: Head
    header: int | None
    annotations: list[int]
    first: int  # of the data
    names: list[str]  # of the columns; their numbers from 1 where there is no header
    measured: Sequence[int] = ()  # the columns of measurements, where the format declares them
    whole: bool = False  # every row is data: the source has no totals or remarks

    @cached
    def rows(self) -> Indices:
        """The head's data rows: not those of words alone, nor comments."""
        kinds = self.head.kinds[self.first :]
        rows = np.flatnonzero(is_value(kinds).any(axis=1))
        return self.first + (rows if len(rows) else np.arange(len(kinds)))

    @cached
    def kinds(self) -> Kinds:
        kinds = self.head.kinds[self.rows, : len(self.names)]
        return np.pad(kinds, ((0, 0), (0, len(self.names) - kinds.shape[1])))

    @cached
    def is_text(self) -> Mask:
        is_text = np.asarray((self.kinds == WORD).sum(axis=0) > is_value(self.kinds).sum(axis=0))
        is_text[0] |= any(map(_ZERO_PADDED.fullmatch, self.cells(0)[:20]))
        return is_text

    @cached
    def is_empty(self) -> Mask:
        return np.asarray((self.kinds == EMPTY).all(axis=0))

    def numeric(self) -> Mask:
        """A new mask of the columns that hold numbers."""
        return ~self.is_text & ~self.is_empty

    def cells(self, column: int) -> list[str]:
        return self.head.column(column, self.rows)


def names_labels(name: str) -> bool:
    """Whether a cell is the usual name of a column of ids."""
    return any(
        pattern.fullmatch(rules.plain(name))
        for pattern in (*rules.SAMPLE_ID, rules.FEATURE_ID, rules.AXIS)
    )
