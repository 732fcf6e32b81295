"""`Index`: exact neighbours among named samples, with missing values and metadata."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

import numpy as np

from labkin.errors import InvalidInput
from labkin.search.classification import Classification, Labels, Question, classify, column_of
from labkin.search.engine import Engine
from labkin.search.novelty import Reference
from labkin.search.options import Metric, Options
from labkin.search.probe import Answer, Probe
from labkin.search.query import Features, Missing, Queries, Scope, chosen, imputed_shares
from labkin.search.sameness import Sameness
from labkin.search.space import AsUploaded, Space, project
from labkin.tables import as_table
from labkin.tables.metadata import unknown
from labkin.tables.stack import Stack
from labkin.tables.table import Floats, Indices, Mask, Record, Scalar, Table, has_gaps

_EVERYTHING = Scope()
_SCOPE = Scope._fields
_OPTIONS = {field.name for field in fields(Options)}
_options = lru_cache(256, typed=True)(Options)


class Index:
    """Exact nearest and farthest neighbours among the rows of `X`.

    `X` is an array (n_samples, n_features), a data frame or a `Table`; NaN is a missing value.
    It is not copied, so leave it unchanged while the index is in use. `space` maps raw values to
    the searched ones, as a model's fitted pipeline does; the rows that it cannot take are left
    out, and `refused` gives each one's cause.
    """

    def __init__(self, X: Any, space: Space | None = None) -> None:
        table = X if isinstance(X, Table) else as_table(X)
        space = space or AsUploaded(table)
        self.features = Features(table, space)
        values, self._base_refused = project(space, table)
        self._base_engine = Engine(values)
        self._base_gaps = has_gaps(table.values)
        self._copied_bytes = 0 if values is table.values else values.nbytes
        self._cover(Stack(table), None)

    def search(
        self,
        q: Any = None,
        k: int = 10,
        *,
        sample: str | int | Sequence[str | int] | None = None,
        metadata: Record | None = None,
        **keywords: Any,
    ) -> tuple[Any, ...]:
        """Return `distances, indices`, best first; with `explain=True`, the explanation too.

        `q` of shape (d,), or a mapping of values by name, gives shapes (k,). `q` of shape
        (n_queries, d), a data frame or a `Table` gives (n_queries, k), or lists of arrays where
        the queries find different numbers of neighbours. Instead of `q`, `sample` is a stored
        sample's id or row, or several for their mean. Other keywords are those of `/neighbors`.
        """
        options, scope = split_keywords({"k": k, **keywords})
        self._base_engine.prepare(options.metric)
        if q is None or not _is_batch(q):
            answer = self.probe(q, sample, metadata, scope).answer(options)
            found = answer.hits.distances, answer.hits.rows
            return (*found, answer.explanation(self.features)) if options.explain else found
        if sample is not None or metadata is not None:
            raise InvalidInput("`sample` and `metadata` go with one query, not with a batch.")
        table = as_table(q)
        table = replace(table, values=self.features.with_gaps(table.values))
        answers = self.answer_batch(self.features.match(table), options, scope)
        distances = [answer.hits.distances for answer in answers]
        rows = [answer.hits.rows for answer in answers]
        ragged = len(set(map(len, rows))) > 1
        many = (distances, rows) if ragged else (np.array(distances), np.array(rows))
        if options.explain:
            return *many, [answer.explanation(self.features) for answer in answers]
        return many

    def classify(
        self,
        q: Any = None,
        *,
        label: Labels,
        sample: str | int | Sequence[str | int] | None = None,
        metadata: Record | None = None,
        against: bool = False,
        expected: Scalar = None,
        max_distance: float | None = None,
        **keywords: Any,
    ) -> Classification:
        """One query's class by its neighbors' vote and, with `expected`, the identity test.

        `label` is a metadata field, or one label a sample. Keywords are those of `/classify`.
        """
        options, scope = split_keywords(keywords)
        self._base_engine.prepare(options.metric)
        question = Question(label, against, expected, max_distance, scope.exclude_same)
        probe = self.probe(q, sample, metadata, scope)
        return classify(probe, options, self.samples.metadata, question)

    def probe(self, q: Any, sample: Any, metadata: Record | None, scope: Scope) -> Probe:
        """A search from the values `q`, or from the stored `sample` without finding it again."""
        if (q is None) == (sample is None):
            raise InvalidInput("Give either `q`, a sample's values, or `sample`, a stored one.")
        if scope.features is None and scope == _EVERYTHING and self.features.is_point(q):
            return Probe(self.engine, q)  # spares a third of a small search's time
        if q is not None:
            return next(self._probes(self.features.read(q, metadata), scope))
        if metadata is not None:
            raise InvalidInput("`metadata` goes with `q`; a stored sample has its own.")
        rows = self.samples.rows_of(chosen("sample", sample, self.samples.sample_ids))
        table = self.samples.take(rows)
        points, columns, imputed = self.features.locate(Queries(table), scope, stored=True)
        allowed, groups = self._candidates(scope)
        allowed = self._unlike(table.metadata, scope, allowed)
        share = sum(imputed) / len(rows)
        return Probe(self.engine, points.mean(axis=0), share, columns, allowed, rows, groups)

    def answer_batch(self, queries: Queries, options: Options, scope: Scope) -> list[Answer]:
        if len(queries.table.values) == 1 or scope.exclude_same is not None:
            # Each has a mask of its own, and kept together they would fill the memory.
            each = self._probes(queries, scope)
            return [Answer(one.search(options), one._replace(allowed=None)) for one in each]
        probes = list(self._probes(queries, scope))
        points, first = np.array([probe.point for probe in probes]), probes[0]
        found = self.engine.search_batch(
            points, options, columns=first.columns, allowed=first.allowed, groups=first.groups
        )
        return list(map(Answer, found, probes))

    def imputed(self, answer: Answer) -> list[float]:
        """Each neighbour's share of missing or censored cells among those that were needed."""
        rows = answer.hits.rows
        if not self._gaps:
            return [0.0] * len(rows)
        return imputed_shares(
            self.samples.take(rows).values, self.features.needed(answer.probe.columns)
        )

    def prepare(self, metric: Metric, path: Path | None = None) -> None:
        """Build what speeds up `metric`, or map it from `path`, and fit its `reference`."""
        self._base_engine.prepare(metric, path)
        self.reference.prepare(metric)

    def amended(self, samples: Stack) -> "Index":
        """An index of `samples`, whose base has this one's values, sharing all that is built."""
        index = copy(self)
        index._cover(samples, self.reference)
        return index

    @property
    def nbytes(self) -> int:
        """The memory that the index holds beside the table's own values."""
        return self._base_engine.nbytes + self._copied_bytes

    def _cover(self, samples: Stack, earlier: Reference | None) -> None:
        space, n_base = self.features.space, len(samples.base.values)
        tail: Floats = np.empty((0, len(space.columns)))
        refused = self._base_refused
        if samples.tail:
            tail, late = project(space, samples.tail)
            refused = refused | {n_base + row: cause for row, cause in late.items()}
        live = samples.live
        self.refused = {row: cause for row, cause in refused.items() if live is None or live[row]}
        if self.refused:
            live = np.ones(n_base + len(tail), bool) if live is None else live.copy()
            live[list(self.refused)] = False
        self.samples, self.engine = samples, self._base_engine
        if samples.tail or live is not None:
            self.engine = self.engine.amended(tail, live, samples.order)
        self.reference = Reference(self.engine, (n_base + len(tail), tail.shape[1]), live, earlier)
        self._sameness: dict[str, Sameness] = {}
        self._gaps = self._base_gaps or bool(samples.tail and has_gaps(samples.tail.values))

    def _probes(self, queries: Queries, scope: Scope) -> Iterator[Probe]:
        points, columns, imputed = self.features.locate(queries, scope)
        allowed, groups = self._candidates(scope)
        field, records = scope.exclude_same, queries.table.metadata
        if field is not None and not any(field in own for own in records):
            self.samples.metadata.column(field)  # an unknown field is the likelier mistake
            raise InvalidInput(f"`exclude_same` needs the query's own {field!r}, in `metadata`.")
        for point, share, own in zip(points, imputed, records, strict=True):
            mask = self._unlike([own], scope, allowed)
            yield Probe(self.engine, point, share, columns, mask, None, groups)

    def _candidates(self, scope: Scope) -> tuple[Mask | None, Indices | None]:
        """The samples that the filter allows, and each sample's group."""
        allowed = None if scope.filter is None else self.samples.metadata.matches(scope.filter)
        if scope.group_by is None:
            return allowed, None
        codes = column_of(self.samples.metadata, scope.group_by).codes
        return (codes >= 0 if allowed is None else allowed & (codes >= 0)), np.maximum(codes, 0)

    def _unlike(self, records: list[Record], scope: Scope, allowed: Mask | None) -> Mask | None:
        """`allowed`, less the samples that share the `exclude_same` field with the query."""
        field = scope.exclude_same
        if field is None:
            return allowed
        if field not in self._sameness:
            self._sameness[field] = Sameness(self.samples.metadata.column(field))
        unlike = self._sameness[field].unlike(record.get(field) for record in records)
        return unlike if allowed is None else allowed & unlike


def split_keywords(keywords: dict[str, Any]) -> tuple[Options, Scope]:
    """Sort a query's keywords into how to measure and what to cover."""
    if keywords.keys() <= _OPTIONS:
        return _options(**keywords), _EVERYTHING
    scope = Scope(**{name: keywords.pop(name) for name in _SCOPE if name in keywords})
    if scope.missing not in get_args(Missing):
        raise unknown("choice for `missing`", str(scope.missing), get_args(Missing))
    for name in keywords.keys() - _OPTIONS:
        raise unknown("option", name, [*_OPTIONS, *_SCOPE])
    return _options(**keywords), scope


def _is_batch(q: Any) -> bool:
    if isinstance(q, list | tuple):
        return bool(q) and isinstance(q[0], list | tuple | np.ndarray)
    return not isinstance(q, str | Mapping) and len(getattr(q, "shape", (0, 0))) == 2
