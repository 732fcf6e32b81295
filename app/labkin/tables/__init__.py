"""Files and records as tables of samples. Each format's library loads when it is first needed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from labkin.tables.joins import read_metadata
    from labkin.tables.reader import as_table, read_table

__all__ = ["as_table", "read_metadata", "read_table"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'labkin.tables' has no attribute {name!r}")
    module = "joins" if name == "read_metadata" else "reader"
    return getattr(import_module(f"labkin.tables.{module}"), name)
