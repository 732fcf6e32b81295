"""SQL for datasets and their models."""

import time
from collections.abc import Collection
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from labkin.errors import Conflict, NotFound
from labkin.store import files, jobs
from labkin.store.database import changes, newest
from labkin.store.schema import Dataset, Job, Model, Receipt


def ids(session: Session) -> set[str]:
    return set(session.scalars(select(Dataset.id)))


def changed_since(session: Session, revision: int) -> list[Dataset]:
    return list(session.scalars(select(Dataset).where(Dataset.revision > revision)))


def get(session: Session, id: str) -> Dataset:
    if dataset := session.get(Dataset, id):
        return dataset
    raise NotFound("The dataset has been deleted.")


def name_taken(name: str) -> Conflict:
    return Conflict(f"A dataset named {name!r} exists. Choose another name, or append to it.")


def add(session: Session, dataset: Dataset) -> None:
    if session.scalar(select(Dataset.id).where(Dataset.name == dataset.name)):
        raise name_taken(dataset.name)
    files.adopt(session, dataset.files)
    dataset.revision = changes(session)
    session.add(dataset)
    session.flush()


def revise(session: Session, dataset: Dataset, *, new_version: bool, **fields: Any) -> None:
    """Set `fields`, adopting the files that they bring and releasing those that they replace."""
    before = dataset.files
    for name, value in fields.items():
        setattr(dataset, name, value)
    dataset.revision = changes(session)
    if new_version:
        dataset.version += 1
        dataset.updated_at = time.time()
    files.adopt(session, dataset.files - before)
    files.release(session, before - dataset.files)


def remove(session: Session, dataset: Dataset) -> None:
    """Remove the dataset with its models, and whatever quotes its names or values."""
    pipelines = session.scalars(select(Model.pipeline_file).where(Model.dataset_id == dataset.id))
    files.release(session, dataset.files.union(pipelines))
    for job in session.scalars(select(Job).where(Job.dataset_id == dataset.id)).all():
        jobs.cancel(session, job, "Its dataset was deleted.")
        job.request, job.result, job.model_id = {}, None, None
        if job.status == "failed":
            job.error = "Its dataset was deleted."
    session.execute(delete(Receipt).where(Receipt.dataset_id == dataset.id))
    session.delete(dataset)


def add_model(session: Session, model: Model) -> None:
    dataset = get(session, model.dataset_id)
    files.adopt(session, [model.pipeline_file])
    session.add(model)
    revise(session, dataset, new_version=False, models=[*dataset.models, model.id])


def get_model(session: Session, id: str) -> Model:
    if model := session.get(Model, id):
        return model
    raise NotFound(f"The model {id} has been deleted.")


def newest_models(
    session: Session, dataset_ids: Collection[str], limit: int, before: str | None
) -> list[Model]:
    return newest(session, Model, limit, before, Model.dataset_id.in_(dataset_ids))


def remove_model(session: Session, model: Model) -> None:
    dataset = get(session, model.dataset_id)
    if aliases := [alias for alias, id in dataset.aliases.items() if id == model.id]:
        raise Conflict(f"The alias {aliases[0]!r} names this model. Move or delete it first.")
    files.release(session, [model.pipeline_file])
    session.delete(model)
    others = [id for id in dataset.models if id != model.id]
    revise(session, dataset, new_version=False, models=others)
