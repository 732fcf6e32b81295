"""The client's calls that measure distances: neighbors, classes, quality and maps."""

from collections.abc import Mapping
from typing import Any, Unpack, cast

from labkin.client.datasets import Ids
from labkin.client.jobs import JobCalls, Watcher
from labkin.client.options import BatchSearch, Check, ClassSearch, DefaultMetric, Search
from labkin.client.payloads import Data, Vector, as_json, as_npy, has_labels, is_numeric_array
from labkin.client.replies import Batch, Classified, Job, Map, Neighbors, Profiles, Record, Report
from labkin.client.session import Sent, route

_ROOM_IN_URL = 2000  # bytes of parameters that any proxy passes


class SearchCalls(JobCalls):
    def neighbors(
        self,
        dataset: str | None = None,
        q: "Vector | None" = None,
        *,
        sample: Ids | None = None,
        metadata: Record | None = None,
        **options: Unpack[Search],
    ) -> Neighbors:
        """The samples nearest to, or farthest from, one query.

        Args:
            q: raw values in the dataset's order, or by name in a dict or a pandas series.
            sample: instead of `q`, a stored sample's id, or several for their mean.
            metadata: that of `q`, where preprocessing or `exclude_same` needs it.
        """
        params = {"dataset": dataset, "sample": sample, "metadata": metadata, **options}
        return cast(Neighbors, self._ask_one("/neighbors", q, params))

    def neighbors_batch(
        self,
        dataset: str | None,
        queries: Data,
        *,
        progress: Sent | None = None,
        **options: Unpack[BatchSearch],
    ) -> Batch:
        """The neighbors of each sample of a table, or of each `q` in a list."""
        params = {"dataset": dataset, **options}
        return cast(Batch, self._ask_many("/neighbors/batch", queries, params, progress))

    def classify(
        self,
        dataset: str | None = None,
        q: "Vector | None" = None,
        *,
        label: str,
        sample: Ids | None = None,
        metadata: Record | None = None,
        **options: Unpack[ClassSearch],
    ) -> Classified:
        """The class, in the metadata field `label`, that a query's neighbors vote for.

        With `expected` it is an identity test, and the reply has a `verdict`.
        """
        params = {"dataset": dataset, "label": label, "sample": sample, "metadata": metadata}
        return cast(Classified, self._ask_one("/classify", q, {**params, **options}))

    def check(
        self,
        dataset: str | None = None,
        *,
        progress: Watcher | None = None,
        **options: Unpack[Check],
    ) -> Report:
        """Check a dataset's quality, wait for the job, and return its report."""
        job = self.wait(self.start_check(dataset, **options)["id"], progress=progress)
        return cast(Report, job["result"])

    def start_check(self, dataset: str | None = None, **options: Unpack[Check]) -> Job:
        """Queue a quality check, and return at once."""
        return cast(Job, self._post("/checks", dataset=dataset, **options))

    def findings(self, job: str) -> list[Record]:
        """What a check's job found, as one flat list."""
        return cast(list[Record], self._call("GET", route("checks", job, "findings"))["items"])

    def sample_map(
        self,
        dataset: str,
        *,
        model: str | None = None,
        metric: DefaultMetric | None = None,
        field: str | None = None,
    ) -> Map:
        """The samples on two principal components, with their values of a metadata `field`."""
        params = {"model": model, "metric": metric, "field": field}
        return cast(Map, self._call("GET", route("datasets", dataset, "map"), params=params))

    def profiles(self, dataset: str, sample: Ids, *, model: str | None = None) -> Profiles:
        """A few samples' values as they are searched: gaps filled, and preprocessed."""
        path, params = route("datasets", dataset, "profiles"), {"sample": sample, "model": model}
        return cast(Profiles, self._call("GET", path, params=params))

    def _ask_one(self, path: str, q: Any, params: Mapping[str, Any]) -> Any:
        if hasattr(q, "iloc") and has_labels(q):
            q = {str(name): value for name, value in q.items()}
        elif hasattr(q, "to_numpy"):
            q = q.to_numpy()
        if is_numeric_array(q) and len(as_json(params)) < _ROOM_IN_URL:
            headers = {"Content-Type": "application/x-npy"}
            return self._call("POST", path, params=params, content=as_npy(q), headers=headers)
        return self._post(path, q=q, **params)
