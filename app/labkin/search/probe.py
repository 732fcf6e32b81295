"""One query, placed in the searched space among the samples that it may find, and its answer."""

from typing import Any, NamedTuple

import numpy as np

from labkin.errors import InvalidInput
from labkin.search.engine import Engine, Hits
from labkin.search.options import Basis, Options
from labkin.search.query import Features
from labkin.tables.table import Floats, Indices, Mask


class Probe(NamedTuple):
    """`imputed` is the query's share of missing cells; the rest is as in `Engine.search`."""

    engine: Engine
    point: Floats
    imputed: float = 0.0
    columns: Indices | None = None
    allowed: Mask | None = None
    exclude: Indices | None = None
    groups: Indices | None = None

    def search(self, options: Options) -> Hits:
        return self.engine.search(
            self.point,
            options,
            columns=self.columns,
            allowed=self.allowed,
            exclude=self.exclude,
            groups=self.groups,
        )

    def answer(self, options: Options) -> "Answer":
        return Answer(self.search(options), self)

    def among(self, samples: Mask) -> "Probe":
        return self._replace(allowed=samples if self.allowed is None else samples & self.allowed)

    def neighbors_of(self, row: int, options: Options) -> list[tuple[int, float]]:
        """The rows and distances that the same search finds from the stored sample `row`."""
        rows = np.array([row], np.intp)
        try:
            hits = self._replace(point=self.engine.take(rows)[0], exclude=rows).search(options)
        except InvalidInput:  # a zero or constant sample has no cosine or correlation
            return []
        return list(zip(hits.rows.tolist(), hits.distances.tolist(), strict=True))


class Answer(NamedTuple):
    hits: Hits
    probe: Probe

    def explanation(self, features: Features) -> dict[str, Any]:
        """The priorities, the stages and the share of the data read, with features by name."""
        found = self.hits.explanation
        if found is None:
            return {}

        def named(dimension: int, basis: Basis) -> str:
            return f"PC{dimension + 1}" if basis == "pca" else features.searched_name(dimension)

        return {
            "basis": found.basis,
            "priorities": [
                {"feature": named(dimension, found.basis), "priority": priority}
                for dimension, priority in found.priorities
            ],
            "by_priority": found.by_priority,
            "stages": [step._asdict() for step in found.stages],
            "share_read": found.share_read,
            "contributions": [
                [
                    {"feature": named(at, found.contribution_basis), "share": share}
                    for at, share in own
                ]
                for own in found.contributions
            ],
        }
