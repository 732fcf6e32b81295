"""/checks"""

from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from labkin.api.jobs import SUBMITTED, Job, Waiting, accepted
from labkin.api.replies import Output, Warned
from labkin.api.routing import Caller, new_router
from labkin.search.options import Metric
from labkin.service import checks
from labkin.service.checks import Check
from labkin.tables.table import Scalar

router = new_router("checks")


class Duplicate(Output):
    ids: tuple[str, str]
    distance: float
    exact: bool = Field(description="Whether the distance is 0.")
    ratio: float = Field(description="The distance over `typical_distance`.")
    imputed: float = Field(description="The larger share of missing or censored cells.")


class Outlier(Output):
    id: str
    score: float = Field(description="The distance over the threshold, so above 1.")
    reason: Literal["isolated", "small_group"]
    neighbor: str = Field(description="The nearest sample or, for a small group, the fifth.")
    distance: float
    threshold: float
    imputed: float


class Voter(Output):
    id: str
    label: Scalar
    distance: float


class LabelConflict(Output):
    id: str
    label: Scalar
    suggested: Scalar
    share: float = Field(description="The suggested label's share of the neighbors' votes.")
    own_share: float
    neighbors: list[Voter]


class LeftOut(Output):
    id: str
    detail: str


class Counts(Output):
    """The lists' lengths before they were cut to the first 1,000."""

    duplicates: int
    outliers: int
    label_conflicts: int
    left_out: int


class Labels(Output):
    field: str
    follow_data: bool = Field(description="If not, no conflicts are listed.")
    same_label_neighbors: float
    same_label_by_chance: float
    strength: float = Field(description="0 at chance, and 1 if all the neighbors agree.")
    detail: str


class BatchEffect(Output):
    field: str
    level: Literal["none", "weak", "strong"]
    same_batch_neighbors: float
    same_batch_by_chance: float
    strength: float = Field(description="0 at chance, and 1 if the neighbors follow the batch.")
    strength_within_labels: float | None = Field(description="What `label` does not explain.")
    detail: str


class Claims(Output):
    total: int
    passed: int
    inconclusive: int
    failed: int


class IdentityErrors(Output):
    n_samples: int = Field(description="How many were left out in turn and claimed as each class.")
    false_accepts: int = Field(description="False claims that passed.")
    false_rejects: int = Field(description="True claims that failed.")
    true_claims: Claims
    false_claims: Claims


class Report(Warned):
    """Each list has the gravest finding first."""

    dataset: str
    version: int
    model: str | None
    metric: Metric
    n_samples: int = Field(description="How many were checked.")
    n_features: int
    typical_distance: float | None = Field(description="The median distance to a nearest neighbor.")
    duplicate_threshold: float
    outlier_threshold: float | None
    counts: Counts
    duplicates: list[Duplicate]
    outliers: list[Outlier]
    label_conflicts: list[LabelConflict]
    left_out: list[LeftOut]
    labels: Labels | None
    batch_effect: BatchEffect | None
    identity: IdentityErrors | None


class CheckJob(Job):
    result: Report | None  # type: ignore[assignment]


_SUBMITTED: dict[str, Any] = SUBMITTED | {
    "response_model": CheckJob,
    "responses": {200: SUBMITTED["responses"][200] | {"model": CheckJob}},
}


@router.post("/checks", **_SUBMITTED)
async def check_dataset(
    call: Caller, request: Request, url: Annotated[Waiting, Query()], body: Check
) -> Response:
    """Queue a job whose `result` is the dataset's quality report."""
    return await accepted(request, await run_in_threadpool(checks.submit, call, body), url.wait)
