"""JCAMP-DX spectra, plain or compressed. Each block is a sample and each x is a feature."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labkin.errors import InvalidInput
from labkin.tables.draft import Axis, Draft, Request
from labkin.tables.sources import File
from labkin.tables.table import Record
from labkin.tables.texts import typed

Block = dict[str, str]

# A compressed number starts with a letter that stands for its sign and its first digit.
_SQUEEZED = dict(zip("@ABCDEFGHIabcdefghi", [*range(10), *range(-1, -10, -1)], strict=True))
_DIFFERENCE = dict(zip("%JKLMNOPQRjklmnopqr", _SQUEEZED.values(), strict=True))
_DUPLICATE = dict(zip("STUVWXYZs", range(1, 10), strict=True))
_PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_COMPRESSED_TOKEN = re.compile(rf"[@%A-Za-s]\d*\.?\d*|{_PLAIN}(?:[eE][-+]\d\d)?|[^\s,;]")
_PLAIN_TOKEN = re.compile(rf"{_PLAIN}(?:[eE][-+]?\d+)?|[^\s,;]")
_TABLES = ("XYDATA", "XYPOINTS", "PEAKTABLE", "DATATABLE")
_MOST_FIELDS = 60


class Spectrum(NamedTuple):
    x: NDArray[np.float64]
    y: NDArray[np.float64]
    peaks: bool  # an x that is not listed has no signal


def read_jcamp(file: File, request: Request) -> Draft:
    file.seek(0)
    blocks = [one for one in _blocks(file.read().decode()) if not one.keys().isdisjoint(_TABLES)]
    if not blocks:
        raise InvalidInput("The JCAMP-DX file holds no spectrum (XYDATA, XYPOINTS or PEAK TABLE).")
    # A table of peaks under a spectrum's title is that spectrum again.
    full = {block["TITLE"] for block in blocks if "PEAKTABLE" not in block}
    blocks = [one for one in blocks if "PEAKTABLE" not in one or one["TITLE"] not in full]
    spectra = []
    for count, block in enumerate(blocks, 1):
        spectra.append(_spectrum(block, request))
        request.limits.check_shape(count, len(spectra[-1].x))
    axes = [[f"{x:.10g}" for x in spectrum.x.tolist()] for spectrum in spectra]
    if all(spectrum.peaks for spectrum in spectra):
        names = sorted({x for axis in axes for x in axis}, key=float)
        request.limits.check_shape(len(spectra), len(names))
        values, column = np.zeros((len(spectra), len(names))), {x: at for at, x in enumerate(names)}
        for row, axis, spectrum in zip(values, axes, spectra, strict=True):
            np.add.at(row, [column[x] for x in axis], spectrum.y)
    else:
        _check_one_axis(blocks, spectra)
        names, values = axes[0], np.array([spectrum.y for spectrum in spectra])
    samples = Axis([" ".join(block["TITLE"].split()) for block in blocks])
    return Draft(values, samples, Axis(names), records=list(map(_record, blocks)))


def _blocks(text: str) -> Iterator[Block]:
    """Blocks nest. Of an NTUPLES block's pages, the first is kept: the real part."""
    open_blocks: list[Block] = []
    for entry in re.split(r"(?:^|[\r\n])[ \t]*##", re.sub(r"\$\$[^\r\n]*", "", text))[1:]:
        name, _, value = entry.partition("=")
        name = re.sub(r"[\s\-/_]", "", name).upper()
        if name == "TITLE":
            open_blocks.append({})
        if name == "END" and open_blocks:
            yield open_blocks.pop()
        elif open_blocks:
            if name == "PAGE" and name in open_blocks[-1] and not value.strip().startswith("N"):
                raise InvalidInput("The spectrum has two dimensions. Export one block a sample.")
            open_blocks[-1].setdefault(name, value.strip())
    if any(not block.keys().isdisjoint(_TABLES) for block in open_blocks):
        raise InvalidInput("The JCAMP-DX file is cut short: a block has no ##END=.")


def _record(block: Block) -> Record:
    short = [name for name, text in block.items() if name[:1].isalpha() and len(text) < 200]
    names = [name for name in short if name not in (*_TABLES, "TITLE")][:_MOST_FIELDS]
    return {name.lower(): typed(block[name]) for name in names}


def _spectrum(block: Block, request: Request) -> Spectrum:
    table = next(name for name in _TABLES if name in block)
    form, *lines = block[table].splitlines()
    if table == "DATATABLE":  # NTUPLES gives these as lists, one item a variable
        first, last, factor, size = (
            block[key].split(",") for key in ("FIRST", "LAST", "FACTOR", "VARDIM")
        )
        block = block | {"FIRSTX": first[0], "LASTX": last[0], "NPOINTS": size[0]}
        block |= {"XFACTOR": factor[0], "YFACTOR": factor[1]}

    def number(name: str, default: str | None = None) -> float:
        if (text := block.get(name, default)) is None:
            raise InvalidInput(f"The spectrum {block['TITLE']!r} has no ##{name}=.")
        return float(text.replace(",", "."))

    if "++" not in form:
        width = len(re.findall("[A-Z]", form.partition("..")[0]))
        tokens = re.split(r"[\s,;]+", " ".join(lines).strip(" ,;"))
        x, y = (np.array(tokens[at::width], float) for at in (0, 1))
        peaks = table == "PEAKTABLE" or block.get("DATATYPE", "").upper() == "MASS SPECTRUM"
        return Spectrum(x * number("XFACTOR", "1"), y * number("YFACTOR", "1"), peaks)
    count = int(number("NPOINTS"))
    request.limits.check_shape(1, count)
    ordinates = _ordinates(lines, count, block["TITLE"])
    x = np.linspace(number("FIRSTX"), number("LASTX"), count)
    return Spectrum(x, np.array(ordinates) * number("YFACTOR", "1"), False)


def _ordinates(lines: list[str], count: int, title: str) -> list[float]:
    """Each line is an x and its ys. After a difference, the next line repeats the last y."""
    text = "\n".join(lines)
    # 1E5 is an exponent only where spaces separate the numbers and no other letter is used.
    plain = not re.search(r"[@%A-DF-Za-df-s]", text) and re.search(r"\d[ \t,]+[-+.\d]", text)
    pattern = _PLAIN_TOKEN if plain else _COMPRESSED_TOKEN
    values: list[float] = []
    step: float | None = None
    for line in lines:
        tokens = pattern.findall(line)[1:]
        if tokens and step is not None:
            if not np.isclose(_absolute(tokens[0], title), values[-1]) and len(values) < count:
                raise InvalidInput(f"{title!r} fails its check at the line {line.strip()[:20]!r}.")
            tokens, step = tokens[1:], None
        for token in tokens:
            if token[0] in _DUPLICATE:
                for _ in range(min(count, int(_expand(token, _DUPLICATE)) - 1)):
                    values.append(values[-1] + (step or 0))
            elif token[0] in _DIFFERENCE:
                step = _expand(token, _DIFFERENCE)
                values.append(values[-1] + step)
            else:
                step = None
                values.append(_absolute(token, title))
            if len(values) > count:
                raise InvalidInput(f"{title!r} has more than the {count:,} points of ##NPOINTS=.")
    if len(values) < count:
        raise InvalidInput(f"{title!r} has {len(values):,} points where ##NPOINTS= is {count:,}.")
    return values


def _expand(token: str, digits: dict[str, int]) -> float:
    return float(f"{digits[token[0]]}{token[1:]}")


def _absolute(token: str, title: str) -> float:
    if token[0] in _SQUEEZED:
        return _expand(token, _SQUEEZED)
    if token != "?" and not token[-1].isdigit() and token[-1] != ".":
        raise InvalidInput(f"The data of {title!r} holds {token!r}, which is not a number.")
    return np.nan if token == "?" else float(token)


def _check_one_axis(blocks: list[Block], spectra: list[Spectrum]) -> None:
    first = spectra[0].x
    tolerance = 0.01 * np.ptp(first) / len(first)
    for block, (x, _, _) in zip(blocks, spectra, strict=True):
        if x.shape != first.shape or not np.allclose(x, first, rtol=0, atol=tolerance):
            raise InvalidInput(
                f"{block['TITLE']!r} ({len(x):,} points from {x[0]:g} to {x[-1]:g}) is not on the "
                f"axis of {blocks[0]['TITLE']!r} ({len(first):,} from {first[0]:g} to "
                f"{first[-1]:g}). Resample the spectra to one axis."
            )
