"""The values that each selector parameter accepts. A name means the same in every selector."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from labkin.errors import InvalidInput


class DefaultCount(int):
    """A default number of features: it adapts to a narrow table, where an explicit one fails.

    It equals its number, and calling it with a table's width gives the count to use.
    """

    def __call__(self, width: int) -> int:
        return int(self) if width > self else max(1, width // 2)


DEFAULT_COUNT = DefaultCount(100)
MAX_SAMPLES = 2_000


@dataclass(frozen=True)
class Range:
    """Numbers from `low` to `high`, both included."""

    kind: type
    low: float
    high: float
    optional: bool = False

    def __contains__(self, value: Any) -> bool:
        if value is None:
            return self.optional
        right_kind = isinstance(value, self.kind) and not isinstance(value, bool)
        return right_kind and bool(self.low <= value <= self.high)

    def __str__(self) -> str:
        noun = "a whole number" if self.kind is Integral else "a number"
        return f"{noun} from {self.low:,} to {self.high:,}"


WEIGHT = Range(Real, 0, 1_000_000)

ACCEPTED: dict[str, Range | tuple[str, ...]] = {
    "n_features": Range(Integral, 1, 1_000_000_000),
    "n_clusters": Range(Integral, 1, 1_000, optional=True),
    "n_neighbors": Range(Integral, 1, 100),
    "n_components": Range(Integral, 1, 1_000),
    "max_iter": Range(Integral, 1, 1_000),
    "max_samples": Range(Integral, 2, 10_000),
    "random_state": Range(Integral, 0, 2**32 - 1, optional=True),
    "solver": ("greedy", "multiplicative"),
    "label_weight": WEIGHT,
    "lda_weight": WEIGHT,
    "between_weight": Range(Real, 0, 1),
    "sparsity": WEIGHT,
    "orthogonality": WEIGHT,
    "label_orthogonality": WEIGHT,
    "graph_weight": WEIGHT,
}


def check_parameter(name: str, value: object) -> None:
    """Raise InvalidInput unless the parameter accepts the value."""
    accepted = ACCEPTED[name]
    if value not in accepted:
        expected = accepted if isinstance(accepted, Range) else " or ".join(map(repr, accepted))
        raise InvalidInput(f"{name} must be {expected}, not {value!r:.60}")
