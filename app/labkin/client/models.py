"""The client's calls that select features, and those on the models that result."""

from collections.abc import Iterator
from typing import Literal, Unpack, cast

from labkin.client.jobs import JobCalls, Watcher
from labkin.client.options import Reading, Selection
from labkin.client.payloads import Data
from labkin.client.replies import Alias, Job, Model, ModelSummary, Transformed
from labkin.client.session import route


class ModelCalls(JobCalls):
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
