"""Weka's ARFF, dense or sparse. Numeric attributes are features, except the class."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from labkin.errors import InvalidInput
from labkin.tables.cells import NUMBER, parse_text
from labkin.tables.draft import Draft, Request
from labkin.tables.grid import as_text, read_outlined
from labkin.tables.head import Head, Outline
from labkin.tables.sources import File

_TOKEN = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[^\s,{}]++"""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_TOKEN})\s*(.*)")
_TOKENS = re.compile(_TOKEN)
_BEFORE_COMMENT = re.compile(rf"^((?:\s*+[,{{}}]|\s*+(?!%)(?:{_TOKEN}))*+)")
_NOT_A_FEATURE = re.compile(r"(?i)class|label|target|(\w+_)?id:?")
_NUMERIC = ("numeric", "real", "integer")


class Attribute(NamedTuple):
    name: str
    numeric: bool
    default: str  # what a sparse row means by leaving it out
    coded: bool = False  # nominal, with numbers for levels


def read_arff(file: File, request: Request) -> Draft:
    file.seek(0)
    lines = [line.strip() for line in file.read().decode().splitlines()]
    start = next((at for at, line in enumerate(lines) if line.lower().startswith("@data")), None)
    if start is None:
        raise InvalidInput("The ARFF file has no @data line.")
    attributes = [_attribute(found) for line in lines[:start] if (found := _ATTRIBUTE.match(line))]
    n_rows = sum(line[:1] not in "%" for line in lines[start + 1 :])
    if not n_rows or not attributes:
        raise InvalidInput("The ARFF file has no attributes or no rows.")
    request.limits.check_shape(n_rows, len(attributes))
    if not any(attribute.numeric for attribute in attributes):  # discretised; the class is last
        attributes[:-1] = [one._replace(numeric=one.coded) for one in attributes[:-1]]
    names = [attribute.name for attribute in attributes]
    # Blank lines stand in for the declarations, so that errors give the file's own line numbers.
    text = as_text(chain([[]] * start, [names], _rows(lines, start + 1, attributes)))
    request = request.assuming(samples_in="rows", layout="wide", decimal=".")
    head = Head(text, request, start)
    outline = Outline(head, 0, [], 1, names)
    outline.is_text[:] = [not attribute.numeric for attribute in attributes]
    outline.measured = [
        at
        for at, attribute in enumerate(attributes)
        if attribute.numeric and not _NOT_A_FEATURE.fullmatch(attribute.name)
    ]
    return read_outlined(outline, request)


def _attribute(found: re.Match[str]) -> Attribute:
    name, kind = _unquote(found[1]), found[2]
    if kind.lower().startswith("relational"):
        raise InvalidInput(f"The ARFF attribute {name!r} is relational; a table must be flat.")
    if not kind.startswith("{"):
        numeric = kind.lower().startswith(_NUMERIC)
        return Attribute(name, numeric, "0" if numeric else "")
    levels = list(map(_unquote, _TOKENS.findall(kind)))
    return Attribute(name, False, levels[0], all(parse_text(one)[0] == NUMBER for one in levels))


def _unquote(token: str) -> str:
    if token[0] in "'\"":
        return re.sub(r"\\(.)", r"\1", token[1:-1])
    return "" if token == "?" else token


def _rows(lines: list[str], start: int, attributes: list[Attribute]) -> Iterator[list[str]]:
    defaults = [attribute.default for attribute in attributes]
    for number, line in enumerate(lines[start:], start + 1):
        if "%" in line:
            line = _BEFORE_COMMENT.split(line)[1].strip()
        line = re.sub(r",\s*\{[\d.]+\}$", "", line) if line.endswith("}") else line  # a weight
        if line[:1] in "%":
            yield []
        elif line[0] == "{":
            row, tokens = defaults.copy(), _TOKENS.findall(line)
            for at, token in zip(tokens[::2], tokens[1::2], strict=True):
                if not at.isdecimal() or int(at) >= len(row):
                    raise InvalidInput(f"Line {number} sets attribute {at}, which is not declared.")
                row[int(at)] = _unquote(token)
            yield row
        elif re.search(r"""['"?\t]""", line) or "," not in line:
            yield list(map(_unquote, _TOKENS.findall(line)))
        else:
            yield line.split(",")
