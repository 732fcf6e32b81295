"""Label-free feature selection and exact neighbours for laboratory samples."""

from importlib import import_module
from typing import TYPE_CHECKING

from labkin.errors import LabkinError

__all__ = ["DVLR", "Client", "Index", "LabkinError", "Table", "read_table"]

# Loaded on first use, so that `import labkin` and the client commands start quickly.
_HOMES = {
    "Client": "labkin.client",
    "DVLR": "labkin.selection",
    "Index": "labkin.search.index",
    "Table": "labkin.tables.table",
    "read_table": "labkin.tables",
}

if TYPE_CHECKING:
    from labkin.client import Client
    from labkin.search.index import Index
    from labkin.selection import DVLR
    from labkin.tables import read_table
    from labkin.tables.table import Table
else:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'labkin' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__():
        return sorted({*globals(), *__all__})
