"""What a user asks of a selection, and what can be refused before any value is read."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from labkin.errors import InvalidInput
from labkin.preprocess import Step, plan
from labkin.selection import METHODS, Selector
from labkin.tables.metadata import Metadata, number_spelt, unknown
from labkin.tables.table import Indices, Mask

MIN_SAMPLES = 3
_OWN_OPTIONS = {"n_features": "n_features", "n_clusters": "n_clusters", "random_state": "seed"}

Count = Annotated[int, Field(ge=1, strict=True)]


class Span(BaseModel):
    """The features whose names are numbers in a range, such as wavelengths; ends included."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, serialize_by_alias=True)

    start: float | None = Field(None, alias="from", description="One end; open if left out.")
    end: float | None = Field(None, alias="to", description="The other end; open if left out.")

    def covers(self, names: list[str]) -> Mask:
        low = -math.inf if self.start is None else self.start
        high = math.inf if self.end is None else self.end
        axis = np.array(list(map(number_spelt, names)), float)
        inside: Mask = (axis >= min(low, high)) & (axis <= max(low, high))
        if not inside.any():
            raise InvalidInput(
                f"No feature is named by a number from {low:g} to {high:g}. The names run from "
                f"{names[0]!r} to {names[-1]!r}."
            )
        return inside


Features = Span | list[str | Span]


class Recipe(BaseModel):
    """How to fit a model."""

    model_config = ConfigDict(extra="forbid")

    n_features: Count | Literal["auto"] | None = Field(
        None,
        description="How many features to select: by default 100, or half of a table no wider "
        'than that. "auto" takes the fewest that keep the neighbors nearly as well as many do.',
    )
    n_clusters: Count | Literal["auto"] | None = Field(
        None, description="How many virtual clusters; by default chosen from the data."
    )
    method: str = Field("dvlr", description=f"The selector: {', '.join(METHODS)}.")
    params: dict[str, Any] = Field({}, description="The selector's own parameters.")
    seed: int = Field(0, ge=0, lt=2**32, description="The seed of every random choice.")
    preprocess: list[Step] = Field(
        [],
        max_length=20,
        description="Steps to fit, in order. Missing values are always imputed, and constant "
        "features dropped.",
    )
    panel_only: bool = Field(
        False,
        description="Later samples will have only the selected features, so steps that read a "
        "sample's other features are refitted on those.",
    )
    filter: dict[str, Any] | None = Field(None, description="The samples to fit on.")
    features: Features | None = Field(
        None, description='The candidate features: names, or {"from", "to"} on a numeric axis.'
    )
    exclude_features: Features | None = Field(
        None, description="Features to leave out, in the same form."
    )
    label: str | None = Field(
        None, description="A metadata field of known classes to evaluate against."
    )
    batch: str | None = Field(
        None, description="A metadata field, such as the plate, that clusters should not follow."
    )
    stability: int = Field(
        0, ge=0, le=100, description="Select again on this many resamples, to rate each feature."
    )

    def check(self, feature_names: list[str], metadata: Metadata) -> None:
        """Raise InvalidInput for whatever the names and metadata alone show to be wrong."""
        self._check_method()
        rows = self.rows(metadata)
        n_candidates = len(self.candidates(feature_names))
        self._check_sizes(len(rows), n_candidates)
        for field in (self.label, self.batch):
            if field is not None:
                self._check_groups(field, metadata.column(field).codes[rows])
        for step in plan(self.preprocess):
            step.check(metadata, rows, n_candidates)

    def rows(self, metadata: Metadata) -> Indices:
        """The samples to fit on."""
        return np.flatnonzero(metadata.matches(self.filter or {}))

    def candidates(self, feature_names: list[str]) -> Indices:
        """The columns that `features` and `exclude_features` leave."""
        chosen = ~_mask(self.exclude_features or [], feature_names)
        if self.features is not None:
            chosen &= _mask(self.features, feature_names)
        return np.flatnonzero(chosen)

    def selector(self) -> Selector:
        """An unfitted selector; the counts that depend on the data keep their defaults."""
        counts = {"n_features": self.n_features, "n_clusters": self.n_clusters}
        given = {name: count for name, count in counts.items() if isinstance(count, int)}
        return METHODS[self.method](random_state=self.seed, **given, **self.params)

    def _check_method(self) -> None:
        if self.method not in METHODS:
            raise unknown("method", self.method, METHODS)
        known = METHODS[self.method]().get_params()
        for name in self.params:
            if name in _OWN_OPTIONS:
                raise InvalidInput(f"Give {_OWN_OPTIONS[name]!r} beside 'params', not inside it.")
            if name not in known:
                raise unknown(f"{self.method} parameter", name, sorted({*known} - {*_OWN_OPTIONS}))
        ignored = {
            "n_clusters": isinstance(self.n_clusters, int) and "n_clusters" not in known,
            "n_features": self.method == "all" and self.n_features is not None,
            "stability": self.method == "all" and self.stability > 0,
        }
        for option in filter(ignored.get, ignored):
            raise InvalidInput(f"The method {self.method!r} ignores {option!r}; leave it out.")
        if METHODS[self.method].supervised and self.label is None:
            raise InvalidInput(
                f"The method {self.method!r} learns from classes: name their field as 'label'."
            )
        self.selector().check_parameters()

    def _check_sizes(self, n_samples: int, n_candidates: int) -> None:
        if n_samples < MIN_SAMPLES:
            source = "the filter leaves" if self.filter else "the dataset has"
            raise InvalidInput(
                f"Selection needs at least {MIN_SAMPLES} samples, and {source} {n_samples}."
            )
        if not n_candidates:
            raise InvalidInput("'features' and 'exclude_features' leave no feature to choose from.")
        require_at_most("n_features", self.n_features, n_candidates, "features to choose from")
        require_at_most("n_clusters", self.n_clusters, n_samples, "samples to fit on")

    def _check_groups(self, field: str, codes: Indices) -> None:
        sizes = np.bincount(codes[codes >= 0])
        if np.count_nonzero(sizes) < 2:
            raise InvalidInput(
                f"The field {field!r} has fewer than two values among the samples to fit on, so "
                "there is nothing to compare. Name another field, or leave it out."
            )
        needed = 2 if field == self.label and METHODS[self.method].supervised else 1
        if np.count_nonzero(sizes > 1) < needed:
            raise InvalidInput(
                f"Too few samples share a value of {field!r}: at least {needed} of its values "
                "must occur twice. Name a field that groups the samples."
            )


def require_at_most(option: str, count: int | str | None, most: int, what: str) -> None:
    if isinstance(count, int) and count > most:
        raise InvalidInput(
            f"{option} is {count}, but there are only {most} {what}. Ask for {most} or fewer."
        )


def _mask(features: Features, feature_names: list[str]) -> Mask:
    mask = np.zeros(len(feature_names), bool)
    if not features:
        return mask
    columns = {name: column for column, name in enumerate(feature_names)}
    for item in features if isinstance(features, list) else [features]:
        if isinstance(item, Span):
            mask |= item.covers(feature_names)
        elif item in columns:
            mask[columns[item]] = True
        else:
            raise unknown("feature", item, feature_names)
    return mask
