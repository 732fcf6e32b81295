"""What every selector shares: checking its input, and ranking useless features last."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from labkin.errors import InvalidInput
from labkin.selection.columns import centered, distinct_columns
from labkin.selection.parameters import DEFAULT_COUNT, DefaultCount, check_parameter
from labkin.tables.blocks import Progress
from labkin.tables.table import Floats, Indices

Ranking = tuple[Indices, Floats]


@dataclass(frozen=True)
class Task:
    """Rank `count` of the `columns` of X, which all vary and all differ."""

    X: Floats
    y: NDArray[Any] | None
    columns: Indices
    count: int
    rng: np.random.Generator
    progress: Progress

    def subsample(self, max_samples: int) -> tuple[Indices, Floats]:
        """At most `max_samples` random rows, and their centred values in `columns`."""
        rows = np.arange(len(self.X))
        if len(rows) > max_samples:
            rows = np.sort(self.rng.choice(rows, max_samples, replace=False))
        return rows, centered(self.X, rows, self.columns)

    def best(self, scores: Floats) -> Ranking:
        """The positions of the `count` highest scores, and those scores."""
        order = np.argsort(-scores, kind="stable")[: self.count]
        return order, scores[order]


class Selector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn feature selector that ranks what it selects.

    Parameters
    ----------
    n_features : how many to select. Left out, it is 100, or half of a table no wider than that.
    random_state : the seed of every random choice.

    Attributes
    ----------
    ranked_features_ : (n_features,) the selected column indices, best first.
    scores_ : (n_features,) their scores, finite and non-increasing.
    """

    supervised: ClassVar[bool] = False
    ranked_features_: Indices
    scores_: Floats

    def __init__(self, n_features: int = DEFAULT_COUNT, *, random_state: int | None = 0) -> None:
        self.n_features = n_features
        self.random_state = random_state

    def check_parameters(self) -> None:
        """Raise InvalidInput, naming the parameter, for a value that no data could make valid."""
        for name, value in self.get_params(deep=False).items():
            check_parameter(name, value)

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, progress: Progress | None = None
    ) -> Self:
        """Select from X, shaped (samples, features). `progress` hears the share done, 0 to 1."""
        self.check_parameters()
        values, labels = self._validated(X, y)
        varies = values.max(axis=0) > values.min(axis=0)
        count = self._count(varies)
        columns = distinct_columns(values, np.flatnonzero(varies))
        report = progress or (lambda share: None)
        rng = np.random.default_rng(self.random_state)
        task = Task(values, labels, columns, min(count, len(columns)), rng, report)
        positions, scores = self._rank(task)

        # Duplicates, then constants, make up a count that the useful features cannot.
        spare = np.setdiff1d(np.argsort(~varies, kind="stable"), columns, assume_unique=True)
        spare = spare[: count - task.count]
        self.ranked_features_ = np.concatenate([columns[positions], spare])
        self.scores_ = np.concatenate([scores, np.full(len(spare), min(scores[-1], 0.0))])
        report(1.0)
        return self

    @abstractmethod
    def _rank(self, task: Task) -> Ranking:
        """Positions in `task.columns`, best first, and their scores."""

    def _validated(self, X: ArrayLike, y: ArrayLike | None) -> tuple[Floats, NDArray[Any] | None]:
        demands = {"dtype": [np.float64, np.float32], "ensure_min_samples": 2}
        try:
            if self.supervised:
                values, labels = validate_data(self, X, y, **demands)
                return values, labels
            return validate_data(self, X, **demands), None
        except ValueError as error:
            raise InvalidInput(str(error)) from error

    def _count(self, varies: NDArray[np.bool_]) -> int:
        width = len(varies)
        if not varies.any():
            raise InvalidInput(f"all {width} features are constant, so none tells samples apart")
        if isinstance(self.n_features, DefaultCount):
            return min(self.n_features(width), int(varies.sum()))
        if self.n_features > width:
            raise InvalidInput(
                f"n_features is {self.n_features}, but there are only {width} feature(s) "
                f"to choose from; ask for {width} or fewer"
            )
        return int(self.n_features)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.ranked_features_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.supervised
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
