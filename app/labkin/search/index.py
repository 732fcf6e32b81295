"""`Index`: exact neighbours among named samples, with missing values and metadata."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from labkin.errors import InvalidInput
from labkin.search.engine import Engine, Hits
from labkin.search.options import Basis, Metric, Options
from labkin.search.query import Features, Missing, Queries, Scope, imputed_shares
from labkin.search.space import AsUploaded, Space, project
from labkin.tables import as_table
from labkin.tables.metadata import unknown
from labkin.tables.stack import Stack
from labkin.tables.table import Floats, Indices, Mask, Record, Table, has_gaps

_SCOPE = [field.name for field in fields(Scope)]
_OPTIONS = {field.name for field in fields(Options)}


class Answer(NamedTuple):
    """One query's hits, its own imputed share, and the searched columns (None for all)."""

    hits: Hits
    imputed: float
    columns: Indices | None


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
        self.features = Features(table.feature_names, space, table.annotations.get("unit", ()))
        values, self._base_refused = project(space, table)
        self._base_engine = Engine(values)
        self._base_gaps = has_gaps(table.values)
        self._copied_bytes = 0 if values is table.values else values.nbytes
        self._cover(Stack(table))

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
        self.prepare(options.metric)
        if q is None or not _is_batch(q):
            answer = self.answer(q, sample, metadata, options, scope)
            found = answer.hits.distances, answer.hits.rows
            return (*found, self.explanation(answer)) if options.explain else found
        if sample is not None or metadata is not None:
            raise InvalidInput("`sample` and `metadata` go with one query, not with a batch.")
        answers = self.answer_batch(self.features.match(as_table(q)), options, scope)
        distances = [answer.hits.distances for answer in answers]
        rows = [answer.hits.rows for answer in answers]
        ragged = len(set(map(len, rows))) > 1
        many = (distances, rows) if ragged else (np.array(distances), np.array(rows))
        return (*many, list(map(self.explanation, answers))) if options.explain else many

    def answer(
        self, q: Any, sample: Any, metadata: Record | None, options: Options, scope: Scope
    ) -> Answer:
        """Search from the values `q`, or from the stored `sample` without finding it again."""
        if (q is None) == (sample is None):
            raise InvalidInput("Give either `q`, a sample's values, or `sample`, a stored one.")
        if q is not None:
            return self.answer_batch(self.features.read(q, metadata), options, scope)[0]
        if metadata is not None:
            raise InvalidInput("`metadata` goes with `q`; a stored sample has its own.")
        rows = self._rows_of(sample)
        table = self.samples.take(rows)
        points = self.features.locate(Queries(table), scope, stored=True)
        allowed, groups = self._candidates(scope)
        hits = self.engine.search(
            points.values.mean(axis=0),
            options,
            columns=points.columns,
            allowed=self._unlike(table.metadata, scope, allowed),
            exclude=rows,
            groups=groups,
        )
        return Answer(hits, sum(points.imputed) / len(rows), points.columns)

    def answer_batch(self, queries: Queries, options: Options, scope: Scope) -> list[Answer]:
        points, columns, imputed = self.features.locate(queries, scope)
        allowed, groups = self._candidates(scope)
        field = scope.exclude_same
        if field is not None and not any(field in own for own in queries.table.metadata):
            self.samples.metadata.column(field)  # an unknown field is the likelier mistake
            raise InvalidInput(f"`exclude_same` needs the query's own {field!r}, in `metadata`.")
        if len(points) > 1 and field is None:
            found = self.engine.search_batch(
                points, options, columns=columns, allowed=allowed, groups=groups
            )
        else:
            masks = (self._unlike([own], scope, allowed) for own in queries.table.metadata)
            found = [
                self.engine.search(point, options, columns=columns, allowed=mask, groups=groups)
                for point, mask in zip(points, masks, strict=True)
            ]
        return [Answer(hits, share, columns) for hits, share in zip(found, imputed, strict=True)]

    def explanation(self, answer: Answer) -> dict[str, Any]:
        """The priorities, the stages and the share of the data read, with features by name."""
        found = answer.hits.explanation
        if found is None:
            return {}

        def named(dimension: int, basis: Basis) -> str:
            return (
                f"PC{dimension + 1}" if basis == "pca" else self.features.searched_name(dimension)
            )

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

    def imputed(self, answer: Answer) -> list[float]:
        """Each neighbour's share of missing or censored cells among those that were needed."""
        rows = answer.hits.rows
        if not self._gaps:
            return [0.0] * len(rows)
        return imputed_shares(self.samples.take(rows).values, self.features.needed(answer.columns))

    def prepare(self, metric: Metric, path: Path | None = None) -> None:
        """Build what speeds up `metric`, or map it from `path`. Answers stay the same."""
        self._base_engine.prepare(metric, path)

    def amended(self, samples: Stack) -> "Index":
        """An index of `samples`, whose base has this one's values, sharing all that is built."""
        index = copy(self)
        index._cover(samples)
        return index

    @property
    def nbytes(self) -> int:
        """The memory that the index holds beside the table's own values."""
        return self._base_engine.nbytes + self._copied_bytes

    def _cover(self, samples: Stack) -> None:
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
        self._gaps = self._base_gaps or bool(samples.tail and has_gaps(samples.tail.values))

    def _rows_of(self, sample: Any) -> Indices:
        samples: list[Any] = [sample] if np.isscalar(sample) else list(sample)
        if not samples:
            raise InvalidInput("`sample` names no sample.")
        ids = self.samples.sample_ids
        named = [
            ids[one] if not isinstance(one, str) and one in range(len(ids)) else str(one)
            for one in samples
        ]
        return self.samples.rows_of(list(dict.fromkeys(named)))

    def _candidates(self, scope: Scope) -> tuple[Mask | None, Indices | None]:
        """The samples that the filter allows, and each sample's group."""
        allowed = None if scope.filter is None else self.samples.metadata.matches(scope.filter)
        if scope.group_by is None:
            return allowed, None
        codes = self.samples.metadata.column(scope.group_by).codes
        return (codes >= 0 if allowed is None else allowed & (codes >= 0)), np.maximum(codes, 0)

    def _unlike(self, records: list[Record], scope: Scope, allowed: Mask | None) -> Mask | None:
        """`allowed`, less the samples that share the `exclude_same` field with the query."""
        field = scope.exclude_same
        if field is None:
            return allowed
        unlike = self.samples.metadata.matches(
            {field: {"not_in": [record.get(field) for record in records]}}
        )
        return unlike if allowed is None else allowed & unlike


def split_keywords(keywords: dict[str, Any]) -> tuple[Options, Scope]:
    """Sort a query's keywords into how to measure and what to cover."""
    scope = Scope(**{name: keywords.pop(name) for name in _SCOPE if name in keywords})
    if scope.missing not in get_args(Missing):
        raise unknown("choice for `missing`", str(scope.missing), get_args(Missing))
    for name in keywords.keys() - _OPTIONS:
        raise unknown("option", name, [*_OPTIONS, *_SCOPE])
    return Options(**keywords), scope


def _is_batch(q: Any) -> bool:
    if isinstance(q, list | tuple):
        return bool(q) and isinstance(q[0], list | tuple | np.ndarray)
    return not isinstance(q, str | Mapping) and len(getattr(q, "shape", (0, 0))) == 2
