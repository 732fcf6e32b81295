"""What the server answers. Replies are plain dicts, to which a later server may add fields."""

from typing import Any, Literal, NotRequired, TypedDict

from labkin.client.options import JobStatus, KeyScope, Metric, Scalar

Record = dict[str, Scalar]
Cell = float | str | None  # a censored cell is text, such as "<0.5"


class Notice(TypedDict):
    code: str
    detail: str


class Warned(TypedDict, total=False):
    warnings: list[Notice]


class Written(Warned):
    """A dataset after a write. Counts of what the write did come with it."""

    name: str
    version: int
    n_samples: int
    n_features: int


class Appended(Written):
    added: int
    replaced: int
    merged: int
    features_added: int
    features_ignored: int
    coverage: float
    reading: dict[str, Any]
    sample_ids: NotRequired[list[str]]  # if the server chose them


class Dataset(Written):
    metric: Metric
    index: Literal["building", "ready", "failed"]
    latest_model: str | None
    aliases: dict[str, str]
    reading: dict[str, Any]
    created_at: str
    updated_at: str


class Preview(Warned):
    n_samples: int
    n_features: int
    sample_ids: list[str]
    feature_names: list[str]
    metadata: list[Record]
    values: list[list[Cell]]
    reading: dict[str, Any]


class Feature(TypedDict):
    name: str
    index: int
    fill: float
    annotations: Record


class MetadataField(TypedDict):
    name: str
    n_values: int
    numeric: bool


class Sample(TypedDict):
    id: str
    metadata: Record
    values: NotRequired[list[Cell]]


class Alias(TypedDict):
    dataset: str
    alias: str
    model: str


class Job(Warned):
    id: str
    kind: str
    dataset: str
    status: JobStatus
    progress: float
    attempts: int
    model: str | None
    result: dict[str, Any] | None
    error: str | None
    created_at: str
    started_at: str | None
    finished_at: str | None


class ModelSummary(TypedDict):
    id: str
    dataset: str
    dataset_version: int
    method: str
    n_features: int
    n_clusters: int | None
    metric: Metric | None
    created_at: str


class SelectedFeature(TypedDict):
    name: str
    index: int
    score: float


class Model(ModelSummary, Warned):
    features: list[SelectedFeature]
    required_features: list[str]
    evaluation: dict[str, Any]
    provenance: dict[str, Any]


class Profiles(TypedDict):
    sample_ids: list[str]
    feature_names: list[str]
    metadata: list[Record]
    values: list[list[float]]


class Transformed(Profiles):
    model: str


class Map(TypedDict):
    metric: Metric
    n_samples: int
    explained: list[float]
    sample_ids: list[str]
    x: list[float]
    y: list[float]
    values: list[Scalar] | None


class Neighbor(TypedDict):
    id: str
    distance: float
    imputed: float
    metadata: Record


class Found(Warned):
    exact: bool
    features_used: int
    imputed: float
    undefined: int
    neighbors: list[Neighbor]
    no_close_match: bool | None
    distance_percentile: float | None
    typical_distance: float | None
    explain: NotRequired[dict[str, Any]]


class Searched(TypedDict):
    dataset: str
    version: int
    model: str | None
    metric: Metric
    direction: Literal["nearest", "farthest"]
    took_ms: float


class Neighbors(Searched, Found):
    pass


class BatchResult(Found):
    query: str


class Batch(Searched):
    results: list[BatchResult]


class Identity(TypedDict, total=False):
    """What `expected` adds to a classification."""

    expected: Scalar
    verdict: Literal["pass", "fail", "inconclusive"]
    expected_distance: float | None
    next_label: Scalar
    next_distance: float | None
    threshold: float | None
    threshold_from: str | None


class Classified(Neighbors, Identity):
    label: Scalar
    share: float
    votes: dict[str, float]
    against: NotRequired[dict[str, float]]


class Report(Warned):
    """Each list has the gravest finding first, and `counts` has their lengths before any cut."""

    dataset: str
    version: int
    model: str | None
    metric: Metric
    n_samples: int
    n_features: int
    typical_distance: float | None
    duplicate_threshold: float
    outlier_threshold: float | None
    counts: dict[str, int]
    duplicates: list[dict[str, Any]]
    outliers: list[dict[str, Any]]
    label_conflicts: list[dict[str, Any]]
    left_out: list[dict[str, Any]]
    labels: dict[str, Any] | None
    batch_effect: dict[str, Any] | None
    identity: dict[str, Any] | None


class Webhook(TypedDict):
    id: str
    url: str
    pending: int
    created_at: str
    secret: NotRequired[str]


class Key(TypedDict):
    name: str
    scope: KeyScope
    datasets: list[str] | None
    created_at: str
    revoked_at: str | None


class NewKey(Key):
    key: str


class AuditEntry(TypedDict):
    at: str
    key: str
    action: str
    dataset: str | None
    detail: dict[str, Any]
