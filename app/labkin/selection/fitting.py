"""Fitting a whole model: preprocess, select, evaluate, warn."""

from typing import Any

import numpy as np
from sklearn.base import clone

from labkin.errors import InvalidInput
from labkin.preprocess import Pipeline, Prepared, plan, prepare
from labkin.selection import DVLR, Selector, advice, evaluation, sizing
from labkin.selection.columns import centered
from labkin.selection.evaluation import Trial
from labkin.selection.parameters import DEFAULT_COUNT
from labkin.selection.recipe import Recipe, require_at_most
from labkin.tables.blocks import Progress
from labkin.tables.metadata import Metadata
from labkin.tables.table import Floats, Indices, Table

Json = dict[str, Any]


def fit_model(
    table: Table, recipe: Recipe, progress: Progress = lambda share: None
) -> tuple[Pipeline, Json]:
    """The pipeline that gives the selected features, and the model's description as plain JSON."""
    metadata = Metadata(table.metadata)
    recipe.check(table.feature_names, metadata)
    rows = recipe.rows(metadata)
    filtered = len(rows) < len(table.values)
    fit = _Fit(table.take(rows) if filtered else table, recipe, progress)
    if filtered:
        fit.pipeline.transform(table)  # the model will search the other samples too
    description = fit.describe()
    progress(1.0)
    return fit.pipeline, description


class _Fit:
    """One selection. `ranked` are places among the prepared features, best first."""

    def __init__(self, table: Table, recipe: Recipe, progress: Progress) -> None:
        self.table, self.recipe, self.progress = table, recipe, progress
        self.metadata = Metadata(table.metadata)
        self.steps = plan(recipe.preprocess)
        candidates, self.flagged = _unflagged(table, recipe)
        self.prepared = prepare(table, self.steps, candidates)
        self.selector = recipe.selector().set_params(n_features=self._count(len(candidates)))
        self.classes = np.zeros(len(table.values), np.intp)  # what the selector may know
        if self.selector.supervised and recipe.label is not None:
            self.classes = self._codes(recipe.label)
        self._fits_done = 0
        ranked = self._select(self.selector, np.empty(0, np.intp))
        self.ranked = ranked[: len(self.prepared.varying)]  # selectors rank constant features last
        self.trial = self._trial(np.arange(len(table.values)))
        self.curve = sizing.curve(self.trial, self.ranked) if recipe.n_features == "auto" else None
        if self.curve:
            self.ranked = self.ranked[: sizing.enough(self.curve)]
        self.pipeline = self._panel().pipeline(self.prepared.columns[self.ranked])

    def _codes(self, field: str) -> Indices:
        return self.metadata.column(field).codes

    def _trial(self, rows: Indices) -> Trial:
        return Trial(self.prepared.values, rows, self.prepared.varying, self.recipe.seed)

    def _count(self, n_candidates: int) -> int:
        asked, usable = self.recipe.n_features, len(self.prepared.varying)
        require_at_most("n_features", asked, usable, "features that vary after preprocessing")
        if isinstance(asked, int):
            return asked
        return min(usable, sizing.MOST_AUTO_FEATURES if asked else DEFAULT_COUNT(n_candidates))

    def _select(self, selector: Selector, left_out: Indices) -> Indices:
        rows = np.setdiff1d(np.flatnonzero(self.classes >= 0), left_out)
        values = self.prepared.values
        fits = 1 + self.recipe.stability + (evaluation.FOLDS if selector.supervised else 0)
        selector.fit(
            values if len(rows) == len(values) else values[rows],
            self.classes[rows] if selector.supervised else None,
            progress=lambda share: self.progress(0.05 + 0.85 * (self._fits_done + share) / fits),
        )
        self._fits_done += 1
        return selector.ranked_features_

    def _select_again(self, left_out: Indices, seed: int | None = None) -> Indices:
        seed = self.recipe.seed if seed is None else seed
        selector = clone(self.selector).set_params(n_features=len(self.ranked), random_state=seed)
        if isinstance(self.recipe.n_clusters, int):
            most = len(self.classes) - len(left_out)
            selector.set_params(n_clusters=min(self.recipe.n_clusters, most))
        return self._select(selector, left_out)

    def _panel(self) -> Prepared:
        if not (self.recipe.panel_only and any(step.row_wise for step in self.steps)):
            return self.prepared
        try:
            return prepare(self.table, self.steps, np.sort(self.prepared.columns[self.ranked]))
        except InvalidInput as error:
            raise InvalidInput(
                f"'panel_only' fails on the {len(self.ranked)} selected feature(s). {error}"
            ) from error

    def describe(self) -> Json:
        names, columns = self.table.feature_names, self.pipeline.columns.tolist()
        scores = self.selector.scores_[: len(columns)].tolist()
        features = [
            {"name": names[column], "index": column, "score": score}
            for column, score in zip(columns, scores, strict=True)
        ]
        evaluated = self._evaluate()
        if resamples := self.recipe.stability:
            shares = sizing.stability(
                self.ranked, self.classes, self._select_again, resamples, self.recipe.seed
            )
            for feature, share in zip(features, shares.tolist(), strict=True):
                feature["stability"] = share
            evaluated["stability"] = {
                "resamples": resamples,
                "mean": float(shares.mean()),
                "by_chance": len(columns) / len(self.prepared.varying),
            }
        used = getattr(self.selector, "n_clusters_", None)
        counts = {"n_features": len(columns), "n_clusters": None if used is None else int(used)}
        parameters = self.selector.get_params()
        return {
            "method": self.recipe.method,
            **counts,
            "n_samples": len(self.table.values),
            "features": features,
            "required_features": [names[column] for column in self.pipeline.required.tolist()],
            "required_metadata": self.pipeline.fields,
            "preprocess": [step.model_dump() for step in self.steps],
            "panel_only": self.recipe.panel_only,
            "parameters": {name: counts.get(name, value) for name, value in parameters.items()},
            "seed": self.recipe.seed,
            "objective": np.asarray(getattr(self.selector, "objective_", []), float).tolist(),
            "evaluation": evaluated,
            "curve": self.curve,
            "warnings": self._warnings(evaluated),
        }

    def _view(self, trial: Trial) -> Floats:
        """The values that queries will be compared with."""
        if not self.recipe.panel_only:
            return trial.view(self.ranked)
        values = self.pipeline.transform(self.table.take(trial.rows))
        return centered(values, np.arange(len(values)), np.arange(len(self.ranked)))

    def _evaluate(self) -> Json:
        trial, view = self.trial, self._view(self.trial)
        clusters = self._clusters(view)
        ids = np.array(self.table.sample_ids, object)[trial.rows]
        members = [ids[clusters == cluster].tolist() for cluster in np.unique(clusters)]
        result: Json = {
            "n_samples": len(trial.rows),
            "neighbors_kept": {
                "k": trial.k,
                "selected": trial.kept(view),
                "random": trial.kept_at_random(len(self.ranked)),
            },
            "clusters": {
                "sizes": [len(cluster) for cluster in members],
                "silhouette": evaluation.silhouette(view, clusters),
                "members": members,
            },
        }
        if (field := self.recipe.batch) is not None:
            batches = self._codes(field)[trial.rows]
            effect = evaluation.batch_effect(trial.neighbors(view), clusters, batches)
            result["batch"] = {"field": field, **effect}
        if self.recipe.label is not None:
            result["label"] = self._evaluate_label(self.recipe.label)
        return result

    def _clusters(self, view: Floats) -> Indices:
        """The selector's own, or else those that DVLR finds in the selected features."""
        if hasattr(self.selector, "labels_"):
            clusters: Indices = self.selector.labels_[self.trial.rows]
            return clusters
        if not np.ptp(view, axis=0).any():
            return np.zeros(len(view), np.intp)
        return np.asarray(DVLR(random_state=self.recipe.seed).fit(view).labels_)

    def _evaluate_label(self, field: str) -> Json:
        codes, trial = self._codes(field), self.trial
        if (codes < 0).any():
            trial = self._trial(np.flatnonzero(codes >= 0))
        labels = codes[trial.rows]
        if self.selector.supervised:
            selected = evaluation.score_held_out(trial, labels, self._select_again)
        else:
            selected = evaluation.score_view(self._view(trial), labels)
        return {
            "field": field,
            "n_samples": len(labels),
            "n_classes": len(np.unique(labels)),
            "held_out": self.selector.supervised,
            **evaluation.compare(trial, labels, selected, len(self.ranked)),
        }

    def _warnings(self, evaluated: Json) -> list[dict[str, str]]:
        columns = self.prepared.columns[self.prepared.varying]
        names = [self.table.feature_names[column] for column in columns.tolist()]
        zeros_missing = self.steps[0].step == "zeros_as_missing"
        return [
            *advice.on_flags(self.table, self.flagged),
            *advice.on_samples(self.table, zeros_missing),
            *advice.on_variance(self.trial.everything, names),
            *advice.on_selected(self.table, self.trial.rows, self.pipeline.columns, zeros_missing),
            *advice.on_evaluation(evaluated),
        ]


def _unflagged(table: Table, recipe: Recipe) -> tuple[Indices, Indices]:
    """The candidate columns, and those left out because the file's format flags them."""
    columns = recipe.candidates(table.feature_names)
    flags = table.annotations.get("flag", [])
    items = recipe.features if isinstance(recipe.features, list) else []
    named = {item for item in items if isinstance(item, str)}
    flagged = [at for at, flag in enumerate(flags) if flag and table.feature_names[at] not in named]
    unwanted = np.isin(columns, flagged)
    if unwanted.all():
        raise InvalidInput(
            "The file flags every candidate feature; name those to use in 'features'."
        )
    return columns[~unwanted], columns[unwanted]
