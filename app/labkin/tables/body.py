"""Reading all the rows of delimited text, once the roles of its columns are known."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from labkin.errors import InvalidInput
from labkin.tables import rules
from labkin.tables.cells import EMPTY, MALFORMED, WORD, join_limits, not_a_number, split_limits
from labkin.tables.draft import Request
from labkin.tables.head import CELLS_PER_TEXT, Outline, is_value
from labkin.tables.roles import Roles
from labkin.tables.spans import Block, Chunk
from labkin.tables.table import NO_LIMITS, Floats, Indices, Limits, Mask

_THREADS = min(4, os.cpu_count() or 1)
_BYTES_AHEAD = 6 << 20
_MOST_NOTES = 100


class Line(NamedTuple):
    """A row that is not data, at byte `offset`; `position` data rows precede it in its part."""

    offset: int
    cells: list[str]
    position: int = 0


@dataclass
class Body:
    """The data rows: measurements as a matrix, and the other columns as text."""

    values: Floats
    texts: dict[int, list[str]]
    limits: Limits = NO_LIMITS
    ragged: list[Line] = field(default_factory=list)
    word_rows: list[Line] = field(default_factory=list)
    strays: dict[int, tuple[int, str]] = field(default_factory=dict)  # a column's first bad cell
    notes: list[str] = field(default_factory=list)  # titles within the table, remarks below it
    breaks: list[Line] = field(default_factory=list)  # rows of words, such as a second header
    empty: Indices = field(default_factory=lambda: np.empty(0, np.intp))  # rows with no cell filled
    n_padded: int = 0


def read_body(outline: Outline, roles: Roles, request: Request) -> Body:
    """Columns that prove to hold only words are moved to `roles.texts`."""
    body = _read(outline, roles, request)
    unseen = [at for at in body.strays if outline.is_empty[at] and not roles.long]
    late = [at for at in unseen if np.isnan(body.values[:, roles.values == at]).all()]
    if late and not request.options.feature_columns and len(late) < len(roles.values):
        roles.values, roles.texts = np.setdiff1d(roles.values, late), sorted(roles.texts + late)
        del body
        body = _read(outline, roles, request)
    if body.strays:
        column, (offset, cell) = min(body.strays.items(), key=lambda stray: stray[1][0])
        place = f"Line {outline.head.text.line_at(offset)}, column {outline.names[column]!r}"
        fix = (
            " Correct it, add it to `missing_values`, put the column in `metadata_columns`, "
            "or set `last_row` if the table ends above it."
        )
        if cell.lstrip("-+<> ").replace(",", "").replace(".", "").isdigit():
            fix = " Set `decimal` to the file's decimal mark, and use one mark throughout."
        raise not_a_number(cell, place, fix)
    return body


def _read(outline: Outline, roles: Roles, request: Request) -> Body:
    head = outline.head
    start = int(head.block.row_offsets[outline.first])
    least = _least_width(outline, roles, request)
    chunks = head.text.chunks(start)
    parsed = _in_threads(lambda chunk: _parse(chunk, outline, roles, least), chunks)
    first = list(islice(parsed, 1))  # the threads are at work while the lines are counted
    values = _allocate(head.text.lines_between(start), roles, request)
    parts, n_rows, n_worded = [], 0, 0
    ragged: list[Line] = []
    for part in chain(first, parsed):
        ragged += _moved(part.ragged, n_rows)
        part.breaks, part.empty = _moved(part.breaks, n_rows), part.empty + n_rows
        part.limits = part.limits._replace(rows=part.limits.rows + n_rows)
        n_rows += len(part.values)
        parts.append(part)
        if roles.long:
            n_worded += len(part.word_rows)
            request.limits.check_cells(n_rows + n_worded * len(outline.names) * CELLS_PER_TEXT)
        else:
            request.check_shape(n_rows, len(roles.values), roles.samples_in)
        values[n_rows - len(part.values) : n_rows] = part.values
        part.values = values  # frees the part's own
        for line in ragged:
            if len(ragged) > _MOST_NOTES or not _is_note(line, outline, n_rows):
                raise _misfit(line, outline)
    if ragged and not n_rows:
        raise _misfit(ragged[0], outline)
    return Body(
        texts={at: [cell for part in parts for cell in part.texts[at]] for at in roles.texts},
        limits=join_limits([part.limits for part in parts]),
        word_rows=[line for part in parts for line in part.word_rows],
        strays={at: stray for part in reversed(parts) for at, stray in part.strays.items()},
        notes=[line.cells[0] for line in ragged],
        breaks=sorted(chain(ragged, *(part.breaks for part in parts))),
        empty=np.concatenate([part.empty for part in parts]),
        n_padded=sum(part.n_padded for part in parts),
        values=values[:n_rows],
    )


def _moved(lines: list[Line], n_rows: int) -> list[Line]:
    return [line._replace(position=line.position + n_rows) for line in lines]


def _least_width(outline: Outline, roles: Roles, request: Request) -> int:
    """Editors trim the tabs at a line's end: that is safe where only notes would follow."""
    short_rows, last = request.options.short_rows, int(roles.values[-1])
    if short_rows == "missing":
        return 1
    if short_rows or outline.head.text.delimiter != "\t" or roles.long:
        return len(outline.names)
    always = np.flatnonzero((outline.kinds != EMPTY).all(axis=0))
    return max(last, *always[-1:].tolist(), 0) + 1


def _misfit(line: Line, outline: Outline) -> InvalidInput:
    width = len(outline.names)
    pad = " `short_rows=missing` takes the rest as missing." if len(line.cells) < width else ""
    return InvalidInput(
        f"Line {outline.head.text.line_at(line.offset)} has {len(line.cells)} cells where the "
        f"table has {width} columns. Correct the line, or set `last_row` if the table ends above "
        f"it, or `delimiter` or `header_row` if they are misread.{pad}"
    )


def _is_note(line: Line, outline: Outline, n_rows: int) -> bool:
    """Whether a short line is a title or a closing remark, not a row that was cut off."""
    first, below = line.cells[0].strip(), line.position >= n_rows
    if len(line.cells) == 1:
        n_numbers = len(re.findall(r"\d+", first))
        return not n_numbers or (" " in first and (below or n_numbers == 1))
    return below and len(line.cells) < len(outline.names) and first.endswith(":")


def _in_threads(work: Callable[[Chunk], Body], jobs: Iterator[Chunk]) -> Iterator[Body]:
    """In order, and with only a few jobs in memory. NumPy and Arrow release the GIL."""
    first = list(islice(jobs, 2))
    if len(first) < 2:
        yield from map(work, first)
        return
    with ThreadPoolExecutor(_THREADS) as pool:
        pending: deque[tuple[int, Future[Body]]] = deque()
        for job in chain(first, jobs):
            pending.append((job.offset, pool.submit(work, job)))
            while len(pending) > _THREADS and job.offset - pending[0][0] > _BYTES_AHEAD:
                yield pending.popleft()[1].result()
        yield from (future.result() for _, future in pending)


def _allocate(n_lines: int, roles: Roles, request: Request) -> Floats:
    """Room for every line, with each sample contiguous. Blank lines leave pages untouched."""
    width = len(roles.values)
    height = min(n_lines, request.limits.max_cells // max(1, width))
    return np.empty((height, width), order="C" if roles.samples_in == "rows" else "F")


def _parse(chunk: Chunk, outline: Outline, roles: Roles, least_width: int) -> Body:
    block = Block(chunk, outline.head.text.delimiter)
    short = (block.widths >= least_width) & (block.widths < len(outline.names))
    if short.any():
        lasts = block.firsts + block.widths - 1
        trimmed = block.ends[lasts] > block.starts[lasts]  # or else a cell was lost further left
        short &= (trimmed | (least_width == 1)) & ~_is_comment(block)
        outline.head.limits.check_cells(int(short.sum()) * len(outline.names) * CELLS_PER_TEXT)
        block.pad(short, len(outline.names))
    ragged = _drop_misfits(block, len(outline.names))
    values, kinds = block.matrix(roles.values, outline.head.notation)
    body = Body(values, {}, ragged=ragged, n_padded=int(short.sum()))
    headers = _numeric_headers(block, outline, roles)
    if headers or kinds.max(initial=0) >= MALFORMED:
        wordy = (kinds == WORD).any(axis=1) & ~is_value(kinds).any(axis=1)
        wordy[headers] = True
        n_dropped = 0
        for row in np.flatnonzero(wordy).tolist():
            line = Line(int(block.row_offsets[row]), block.row(row), row - n_dropped)
            repeats_header = [cell.strip() for cell in line.cells[1:3]] == outline.names[1:3]
            describes = (
                bool(roles.long)
                or (roles.samples_in == "columns" and len(roles.values) > 1)
                or bool(rules.FEATURE_ROW.fullmatch(rules.plain(line.cells[0])))
            )
            wordy[row] = repeats_header or describes
            n_dropped += int(wordy[row])
            if describes and not repeats_header:
                body.word_rows.append(line)
            if wordy[row] and not roles.long:
                body.breaks.append(line)
        before = np.r_[0, np.cumsum(~wordy)].tolist()
        body.ragged = [line._replace(position=before[line.position]) for line in ragged]
        block.keep(~wordy)
        body.values, kinds = values[~wordy], kinds[~wordy]
        bad = kinds >= MALFORMED
        for at in np.flatnonzero(bad.any(axis=0)).tolist():
            cell = block.firsts[bad[:, at].argmax()] + roles.values[at]
            text = block.texts(slice(cell, cell + 1))[0]
            body.strays[int(roles.values[at])] = block.offset + int(block.starts[cell]), text
    if not roles.long and not kinds[:, 0].all():
        body.empty = np.flatnonzero(~kinds.any(axis=1))
    body.limits = split_limits(body.values, kinds)
    body.texts = {at: block.texts(block.firsts + at) for at in roles.texts}
    return body


def _numeric_headers(block: Block, outline: Outline, roles: Roles) -> list[int]:
    """The rows that repeat a header of wavelengths, which would pass for measurements."""
    names = outline.names
    if outline.header is None or 0 not in roles.texts or not names[roles.values[0]][:1].isdigit():
        return []
    rows = [row for row, cell in enumerate(block.texts(block.firsts)) if cell == names[0]]
    return [row for row in rows if block.row(row)[: len(names)] == names]


def _is_comment(block: Block) -> Mask:
    return np.isin(block.bytes[block.starts[block.firsts]], list(b"#!`"))


def _drop_misfits(block: Block, width: int) -> list[Line]:
    """Drop comments and rows of the wrong width, and return the first of the latter."""
    fits = block.widths == width
    if (longer := block.widths > width).any():  # by empty cells alone?
        filled = np.r_[0, np.cumsum(block.ends > block.starts)]
        firsts = block.firsts[longer]
        fits[longer] = filled[firsts + block.widths[longer]] == filled[firsts + width]
    if fits.all():
        return []
    misfits = np.flatnonzero(~fits & ~_is_comment(block))
    positions = np.cumsum(fits)
    ragged = [
        Line(int(block.row_offsets[row]), block.row(row), int(positions[row]))
        for row in misfits[: _MOST_NOTES + 1].tolist()
    ]
    block.keep(fits)
    return ragged
