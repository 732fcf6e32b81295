"""The steps that a user may list, and the order that they must keep."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from labkin.errors import InvalidInput
from labkin.preprocess.columns import Center, Log, Pareto, Standardize
from labkin.preprocess.gaps import DropMissing, Impute, ZerosAsMissing
from labkin.preprocess.rows import Median, Savgol, Snv, TotalSum

Step = Annotated[
    ZerosAsMissing
    | DropMissing
    | Impute
    | TotalSum
    | Median
    | Log
    | Snv
    | Savgol
    | Center
    | Standardize
    | Pareto,
    Field(discriminator="step"),
]


def plan(steps: Sequence[Step]) -> list[Step]:
    """The steps as they will run: imputing among them, and each default resolved."""
    planned = list(steps)
    if not any(isinstance(step, Impute) for step in steps):
        gaps = (
            at for at, step in enumerate(steps) if isinstance(step, ZerosAsMissing | DropMissing)
        )
        planned.insert(max(gaps, default=-1) + 1, Impute())
    for at, step in enumerate(planned):
        earlier: set[str] = {one.step for one in planned[:at]}
        _check_place(step.step, earlier)
        if isinstance(step, Median) and step.subtract is None:
            planned[at] = Median(subtract="log" in earlier)
    return planned


def _check_place(name: str, earlier: set[str]) -> None:
    if name == "zeros_as_missing" and earlier:
        raise InvalidInput("Put 'zeros_as_missing' first: other steps change or use the zeros.")
    if name == "drop_missing" and "impute" in earlier:
        raise InvalidInput("Put 'drop_missing' before 'impute', after which nothing is missing.")
    if name == "savgol" and "impute" not in earlier:
        raise InvalidInput("Put 'savgol' after 'drop_missing' and 'impute': it needs every value.")
