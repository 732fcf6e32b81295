"""Label-free feature selection and exact neighbours for laboratory samples."""

from importlib import import_module
from typing import Any

from labkin.errors import LabkinError

# Loaded on first use, so that `import labkin` and the client commands start quickly.
_HOMES = {
    "Client": "labkin.client",
    "DVLR": "labkin.selection",
    "Index": "labkin.search.index",
    "Table": "labkin.tables.table",
    "read_table": "labkin.tables",
}

__all__ = ["LabkinError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'labkin' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
