"""Asking for a quality report."""

from pydantic import Field

from labkin.quality.groups import groups_of
from labkin.service import jobs
from labkin.service.call import Call, once
from labkin.service.queries import DefaultMetric, Input
from labkin.store import datasets
from labkin.store.schema import Document


class Check(Input):
    """A request to check a dataset."""

    dataset: str | None = Field(None, description="May be left out while the key sees only one.")
    model: str | None = Field(
        None, description="A model's id, an alias or `latest`: measure distances on its features."
    )
    label: str | None = Field(None, description="The metadata field with each sample's class.")
    batch: str | None = Field(None, description="The metadata field with each sample's batch.")
    metric: DefaultMetric | None = Field(
        None, description="By default the model's, or the dataset's."
    )


@once
def submit(call: Call, check: Check) -> Document:
    dataset, model = call.dataset_and_model(check.dataset, check.model)
    metadata = call.server.indexes.snapshot(dataset).stack.metadata
    for field in (check.label, check.batch):
        groups_of(metadata, field)
    metric: str | None = check.metric
    if model and not metric:
        with call.server.store.database.read() as session:
            metric = datasets.get_model(session, model).metric
    resolved = {"dataset": dataset.name, "model": model, "metric": metric or dataset.metric}
    return jobs.submit(call, "check", dataset, check.model_dump() | resolved)
