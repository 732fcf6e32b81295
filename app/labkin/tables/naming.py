"""The name that a dataset takes from its file."""

import re
from pathlib import PurePath

_ENDING = re.compile(r"\.[a-z][a-z0-9]{0,6}(\.gz|\.zip)?$", re.IGNORECASE)


def name_from(filename: str) -> str:
    """2027.01.05_run.csv.gz gives 2027.01.05_run."""
    return _ENDING.sub("", PurePath(filename).name)
