"""A query's class and, where one is expected, whether it passes for it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labkin.errors import InvalidInput
from labkin.search.identity import Identity, Library
from labkin.search.options import Options
from labkin.search.probe import Answer, Probe
from labkin.search.vote import vote
from labkin.tables.metadata import Column, Metadata, unknown
from labkin.tables.table import Scalar

Labels = str | Sequence[Scalar]


class Question(NamedTuple):
    label: Labels
    against: bool
    expected: Scalar
    max_distance: float | None
    exclude_same: str | None


class Classification(NamedTuple):
    """The winner and its share, each class's share of the votes for and against, and the voters."""

    label: Scalar
    share: float
    votes: dict[Scalar, float]
    against: dict[Scalar, float] | None
    identity: Identity | None
    nearest: Answer


def classify(
    probe: Probe, options: Options, metadata: Metadata, question: Question
) -> Classification:
    _check(question, options)
    classes = column_of(metadata, question.label)
    identity = None
    if question.expected is not None:
        field = question.exclude_same
        batches = None if field is None else column_of(metadata, field).codes
        library = Library(probe, options, classes, batches)
        identity = library.test(_code_of(question.expected, classes), question.max_distance)
    labelled = classes.codes >= 0
    nearest = (probe if labelled.all() else probe.among(labelled)).answer(options)
    return Classification(*vote(nearest, options, classes, question.against), identity, nearest)


def column_of(metadata: Metadata, labels: Labels) -> Column:
    """The field that `labels` names, or `labels` themselves, where None and NaN are unknown."""
    if isinstance(labels, str):
        return metadata.column(labels)
    values = np.asarray(labels, object)
    if values.shape != (len(metadata.records),):
        raise InvalidInput(
            f"The labels have the shape {values.shape}. Name a metadata field, or give one label "
            f"for each of the {len(metadata.records)} samples."
        )
    known = [value if value == value else None for value in values.tolist()]
    return column_of(_as_field(known), "")


def _as_field(values: list[Scalar]) -> Metadata:
    return Metadata([{"": value} for value in values])


def _code_of(expected: Scalar, classes: Column) -> int:
    if expected in classes.values:
        return classes.values.index(expected)
    if classes.values:  # as in a filter, a number equals any spelling of it
        for code in np.flatnonzero(_as_field(classes.values).matches({"": expected})):
            return int(code)
    raise unknown("class", str(expected), map(str, classes.values))


def _check(question: Question, options: Options) -> None:
    if options.direction != "nearest":
        raise InvalidInput("The nearest vote for a class; `against` adds the farthest's vote.")
    if (limit := question.max_distance) is None:
        return
    if question.expected is None:
        raise InvalidInput("`max_distance` is the identity test's threshold; give `expected` too.")
    if not 0 <= limit < np.inf:
        raise InvalidInput(f"max_distance is {limit!r}; give a finite number of at least 0.")
