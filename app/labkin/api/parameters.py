"""From a URL's or a body's parameters to a checked model."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import filterfalse, groupby
from typing import Any, TypeVar, get_args, get_origin
from urllib.parse import parse_qsl

from fastapi import Request
from pydantic import BaseModel, ValidationError

from labkin.errors import InvalidInput
from labkin.tables.documents import load_json
from labkin.tables.metadata import unknown

M = TypeVar("M", bound=BaseModel)

# To an error's location, pydantic adds the name of each type of a union that it tried.
_UNION_MEMBER = re.compile(r"\[|constrained-|^(str|int|float|bool|Span)$")


def in_url(request: Request, *models: type[BaseModel]) -> dict[str, Any]:
    """The URL's parameters: a list is a repeated parameter, and an object is JSON."""
    found: dict[str, Any] = {}
    shapes = _shapes(models)
    for name, text in parse_qsl(request.scope["query_string"].decode("latin-1"), True):
        if shapes.get(name) is list:
            found.setdefault(name, []).append(text)
        elif name in found:
            raise InvalidInput(f"The parameter `{name}` is given twice.")
        elif shapes.get(name) is dict:
            found[name] = _object(request, name, text)
        else:
            found[name] = text
    return found


def checked(model: type[M], given: dict[str, Any]) -> M:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        causes = (_cause(model, name, *own) for name, own in groupby(error.errors()[:5], _name))
        raise InvalidInput(" ".join(causes)) from None


def split(given: dict[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """Take the parameters that belong to `model` out of `given`."""
    return {name: given.pop(name) for name in model.model_fields if name in given}


def merged(url: dict[str, Any], body: Any) -> dict[str, Any]:
    if not isinstance(body, dict):
        raise InvalidInput("The body must be a JSON object.")
    for name in url.keys() & body.keys():
        raise InvalidInput(f"The parameter `{name}` is both in the URL and in the body.")
    return url | body


@cache
def _shapes(models: tuple[type[BaseModel], ...]) -> dict[str, type]:
    return {
        name: shape
        for model in models
        for name, field in model.model_fields.items()
        for shape in _containers(field.annotation)
    }


def _containers(annotation: Any) -> Iterator[type]:
    origin = get_origin(annotation)
    if origin in (list, tuple, dict):
        yield dict if origin is dict else list
    else:
        for member in get_args(annotation):
            yield from _containers(member)


def _object(request: Request, name: str, text: str) -> Any:
    try:
        return load_json(text.encode(), request.scope["call"].server.settings.max_json_depth)
    except InvalidInput as error:
        raise InvalidInput(f"`{name}` must be a JSON object. {error.detail}") from None


def _name(error: Any) -> str:
    first, *rest = map(str, error["loc"] or [""])
    return ".".join([first, *filterfalse(_UNION_MEMBER.search, rest)])[:200]


def _cause(model: type[BaseModel], name: str, error: Any, *alternatives: Any) -> str:
    if error["type"] == "extra_forbidden" and len(error["loc"]) == 1:
        return unknown("parameter", name, model.model_fields).detail
    if error["type"] == "missing":
        return f"`{name}` is required."
    if name == "cursor":
        return "`cursor` must be the `next` of the page before, unchanged."
    others = (one["msg"].removeprefix("Input should be ") for one in alternatives)
    message = ", or ".join([error["msg"].removeprefix("Value error, ").rstrip("."), *others])
    shown = f", not {error['input']!r:.60}" if message.startswith("Input should") else ""
    return f"`{name}`: {message}{shown}." if name else f"{message}."
