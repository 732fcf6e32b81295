"""The client: jobs, models, searches and keys, beside the calls on datasets."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, Unpack, cast

from labkin.client.datasets import DatasetCalls, Ids
from labkin.client.options import BatchSearch, JobStatus, KeyScope, Reading, Search, Selection
from labkin.client.payloads import Data, Vector, as_json, as_npy, is_numeric_array
from labkin.client.replies import (
    Alias,
    AuditEntry,
    Batch,
    Job,
    Key,
    Model,
    ModelSummary,
    Neighbors,
    NewKey,
    Record,
    Transformed,
)
from labkin.client.session import Sent, given, route
from labkin.errors import Conflict, Unavailable

Watcher = Callable[[Job], object]

_LONG_POLL, _WATCHED_POLL = 20, 0.2  # seconds
_ROOM_IN_URL = 2000  # bytes of parameters that any proxy passes


class Client(DatasetCalls):
    """A connection to a labkin server, which threads may share. Replies are plain dicts."""

    def select(
        self, dataset: str, *, progress: Watcher | None = None, **options: Unpack[Selection]
    ) -> Model:
        """Select features, wait for the job, and return its model."""
        job = self.wait(self.start_select(dataset, **options)["id"], progress=progress)
        return self.model(cast(str, job["model"]))

    def start_select(self, dataset: str, **options: Unpack[Selection]) -> Job:
        """Queue a selection, and return at once."""
        if steps := options.get("preprocess"):
            options["preprocess"] = [{"step": s} if isinstance(s, str) else s for s in steps]
        return cast(Job, self._post("/select", dataset=dataset, **options))

    def jobs(self, dataset: str | None = None, status: JobStatus | None = None) -> Iterator[Job]:
        """Newest first, without their results."""
        return self.pages("/jobs", dataset=dataset, status=status)

    def job(self, id: str) -> Job:
        return cast(Job, self._call("GET", route("jobs", id)))

    def wait(
        self, id: str, *, timeout: float = float("inf"), progress: Watcher | None = None
    ) -> Job:
        """The job once it has succeeded or, after `timeout` seconds, as it stands.

        A job that fails or is cancelled raises its cause. `progress` sees the job as it goes.
        """
        deadline = time.monotonic() + timeout
        poll = min(_WATCHED_POLL if progress else _LONG_POLL, self._timeout / 2)
        while True:
            wait = max(0, min(poll, deadline - time.monotonic()))
            job: Job = self._call("GET", route("jobs", id), params={"wait": wait})
            if progress:
                progress(job)
            if job["status"] == "succeeded" or time.monotonic() >= deadline:
                return job

    def cancel(self, id: str) -> Job:
        return cast(Job, self._post(route("jobs", id, "cancel")))

    def models(self, dataset: str | None = None) -> Iterator[ModelSummary]:
        """Newest first."""
        return self.pages("/models", dataset=dataset)

    def model(self, id: str, dataset: str | None = None) -> Model:
        """A model by its id or, with its dataset, by an alias or `latest`."""
        return cast(Model, self._call("GET", route("models", id), params={"dataset": dataset}))

    def delete_model(self, id: str) -> None:
        self.request("DELETE", route("models", id))

    def set_alias(self, dataset: str, alias: str, model: str = "latest") -> Alias:
        """Give a model a name, such as `production`, that a later selection does not move."""
        path = route("datasets", dataset, "aliases", alias)
        return cast(Alias, self._call("PUT", path, json={"model": model}))

    def delete_alias(self, dataset: str, alias: str) -> None:
        self.request("DELETE", route("datasets", dataset, "aliases", alias))

    def transform(
        self,
        model: str,
        data: Data,
        *,
        dataset: str | None = None,
        missing: Literal["error", "impute"] = "error",
        **reading: Unpack[Reading],
    ) -> Transformed:
        """The samples' selected features, after the model's preprocessing."""
        params = {"dataset": dataset, "missing": missing, **reading}
        return cast(Transformed, self._ask_many(route("models", model, "transform"), data, params))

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

    def keys(self) -> Iterator[Key]:
        return self.pages("/keys")

    def create_key(
        self, name: str, scope: KeyScope = "read", datasets: Sequence[str] | None = None
    ) -> NewKey:
        """Make a key, for all datasets or only some. Its secret is shown this once."""
        key = self._post("/keys", name=name, scope=scope, datasets=datasets)
        if not key.get("key"):
            raise Conflict(f"The reply with the secret was lost. Revoke {name!r}; make it again.")
        return cast(NewKey, key)

    def revoke_key(self, name: str) -> None:
        self.request("DELETE", route("keys", name))

    def audit(self, dataset: str | None = None) -> Iterator[AuditEntry]:
        """Who changed what, newest first."""
        return self.pages("/audit", dataset=dataset)

    def is_ready(self) -> bool:
        """Whether the server is there, with its kernels compiled and its database in reach."""
        try:
            self._transport.send("GET", "/ready", {}, b"", {}, retries=0)
        except Unavailable:
            return False
        return True

    def _ask_one(self, path: str, q: Any, params: Mapping[str, Any]) -> Any:
        if hasattr(q, "to_dict") and list(q.index) != list(range(len(q))):  # a labelled series
            q = {str(name): value for name, value in q.items()}
        elif hasattr(q, "to_numpy"):
            q = q.to_numpy()
        if is_numeric_array(q) and len(as_json(params)) < _ROOM_IN_URL:
            headers = {"Content-Type": "application/x-npy"}
            return self._call("POST", path, params=params, content=as_npy(q), headers=headers)
        return self._post(path, q=q, **params)

    def _ask_many(
        self, path: str, data: Data, params: Mapping[str, Any], progress: Sent | None = None
    ) -> Any:
        if isinstance(data, list | tuple):
            return self._post(path, queries=data, **given(params))
        return self._send_table(path, data, params, progress)
