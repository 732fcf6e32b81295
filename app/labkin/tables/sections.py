"""Files that hold more than one plain table: where the table lies, and what divides it."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from labkin.errors import InvalidInput
from labkin.tables import rules
from labkin.tables.body import Body
from labkin.tables.cells import WORD
from labkin.tables.head import Head, Outline, clean, is_value, names_labels
from labkin.tables.options import ReadOptions
from labkin.tables.roles import Roles
from labkin.tables.sources import peek
from labkin.tables.spans import Text

_TITLE_LINES = 2  # above a header, these may hold merged cells
_PREAMBLE_BYTES = 1 << 13
_NUMBERS = re.compile(rb"(?:[-+.,;\t ]*\d[-+.,;\t \deE]*[\r\n]*)*+")
_MOST_TABLES, _MOST_TITLES = 6, 8


def chosen_lines(text: Text, options: ReadOptions) -> Text:
    """Only the lines that the options take in, so that no other section sways the rules."""
    if last := options.last_row:
        if last < max((options.header_row or 0) + 1, options.data_row or 0):
            raise InvalidInput("`last_row` must lie below `header_row`, and not above `data_row`.")
        text = text._replace(end=text.offset_of(last + 1))
    first = (options.header_row or 0) - _TITLE_LINES
    if options.header_row == 0:
        first = options.data_row or 0
    if first > 1 and (start := text.offset_of(first)) < text.size():
        text = text._replace(start=start)
    return text


def marked_spectrum(text: Text) -> Text | None:
    """The lines of numbers under a spectrometer's mark, if only settings follow them."""
    if not (mark := rules.SPECTRUM_MARK.search(peek(text.file, _PREAMBLE_BYTES))):
        return None
    data = peek(text.file, text.size())
    numbers = _NUMBERS.match(data, mark.end())
    if not numbers or not rules.SPECTRUM_END.match(data, numbers.end()):
        return None
    if not numbers[0] or rules.SPECTRUM_MARK.search(data, numbers.end()):
        return None
    return text._replace(start=mark.end(), end=numbers.end())


def under_settings(head: Head) -> Text | None:
    """The table below `name:, value` lines that are wider than it, and would pass for its top."""
    settings = [row for row, corner in enumerate(head.corners) if corner.endswith(":")]
    if len(settings) < 2:
        return None
    for row in range(settings[-1] + 1, len(head.widths) - 1)[:_MOST_TITLES]:
        if names_labels(head.corners[row]) and not is_value(head.kinds[row]).any():
            if head.kinds[settings].any(axis=0).sum() <= head.kinds[row:].any(axis=0).sum():
                break
            return head.text._replace(start=int(head.block.row_offsets[row]))
    return None


def list_tables(head: Head) -> str:
    """For an error: the largest runs of numbers under a row of names, if there are several."""
    valued, words = np.asarray(is_value(head.kinds).any(axis=1)), (head.kinds == WORD).sum(axis=1)
    filled = np.count_nonzero(head.kinds, axis=1)
    tables = []
    for header in np.flatnonzero(~valued & (words > 1)).tolist():
        fits = valued[header + 1 :] & (2 * filled[header + 1 :] > filled[header])
        count = int(np.argmin(np.r_[fits, False]))
        if count and (count < len(fits) or head.n_rows == len(valued)):  # not cut off
            tables.append((header, count))
    if len(tables) < 2:
        return ""
    shown = [
        f"{head.line(header)} to {head.line(header + count)}"
        + (f" (under {' '.join(head.row(header - 1)).strip()[:40]!r})" if header else "")
        for header, count in sorted(sorted(tables, key=lambda one: -one[1])[:_MOST_TABLES])
    ]
    return (
        f" The file seems to hold several tables, such as lines {', '.join(shown)}. "
        "Set `header_row` and `last_row` to the first and last line of one."
    )


def quantity_blocks(outline: Outline) -> dict[str, range]:
    """Progenesis lists the samples once under each kind of quantity, the normalised one first."""
    header = outline.header or 0
    if header < _TITLE_LINES:
        return {}
    titles, groups = outline.head.row(header - 2), outline.head.row(header - 1)
    end = groups.index("Tags") if "Tags" in groups else len(outline.names)
    starts = [at for at, title in enumerate(titles[:end]) if title]
    return {
        titles[start]: range(start, stop)
        for start, stop in pairwise([*starts, end])
        if start and rules.QUANTITY_TITLE.fullmatch(titles[start])
    }


def check_not_stacked(outline: Outline, body: Body, labels: Sequence[str]) -> None:
    """Under a second header, new labels go on with the table; the same ones start another."""
    breaks = [line for line in body.breaks if 0 < line.position < len(labels)]
    if not breaks:
        return
    ends = [line.position for line in breaks[1:]] + [len(labels)]
    above = set(labels[: breaks[0].position])
    for line, end in zip(breaks, ends, strict=True):
        own = set(labels[line.position : end])
        if 2 * len(own & above) > len(own):
            raise InvalidInput(
                f"Line {outline.head.text.line_at(line.offset)} starts another table, with the "
                "same labels as the rows above it. Choose one with `header_row` and `last_row`, "
                "or set `data_row` to keep every row."
            )
        above |= own


def section_titles(body: Body, roles: Roles) -> dict[int, str]:
    """The rows of one cell that head the rows below them, where they are not empty samples."""
    if not len(body.empty) or (column := 0 if 0 in body.texts else roles.label) is None:
        return {}
    cells, empty = body.texts[column], set(body.empty.tolist())
    others = [texts for at, texts in body.texts.items() if at != column]
    stems = [re.sub(r"\d+", "0", cell) for row, cell in enumerate(cells) if row not in empty]
    usual = set(stems)
    titles = {
        row: clean(cells[row])
        for row in sorted(empty)
        if row + 1 < len(cells)
        and re.sub(r"\d+", "0", cells[row]) not in usual
        and not any(texts[row] for texts in others)
    }
    from_the_top = 0 in titles and len(titles) > 1 and empty.isdisjoint(row + 1 for row in titles)
    among_series = roles.samples_in == "rows" and 2 * len(usual) <= len(stems)
    return titles if stems and (from_the_top or among_series) else {}
