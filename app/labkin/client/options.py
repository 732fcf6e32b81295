"""The keywords that calls share. The command line makes its options from these, help and all."""

from typing import Annotated, Any, Literal, TypedDict

DEFAULT_URL = "http://127.0.0.1:8000"

DefaultMetric = Literal["euclidean", "manhattan", "chebyshev", "cosine", "correlation"]
Metric = Literal[DefaultMetric, "minkowski", "ul"]
OnConflict = Literal["error", "replace", "merge"]
NewFeatures = Literal["error", "add", "ignore"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
KeyScope = Literal["read", "write", "admin"]
ExportFormat = Literal["csv", "parquet", "json"]
Scalar = str | int | float | bool | None
Filter = dict[str, Any]
Count = int | Literal["auto"]
Features = list[str | dict[str, float]]


class Reading(TypedDict, total=False):
    """Reading the file (what is left out is inferred)"""

    samples_in: Annotated[Literal["rows", "columns"], "Whether a sample is a row or a column."]
    id_column: Annotated[str, "The column that labels the rows, by name or number."]
    feature_columns: Annotated[list[str], "The measurements' columns; * matches any text."]
    metadata_columns: Annotated[list[str], "Columns that are not measurements, even if numeric."]
    sheet: Annotated[str, "A workbook's sheet, by name or number."]
    member: Annotated[str, "The file to read in an archive or a folder."]
    layer: Annotated[str, "An h5ad layer, or an npz or mat variable."]
    zeros: Annotated[Literal["value", "missing"], "What a 0 means."]
    missing_values: Annotated[list[str], "More cell texts that mean missing, such as -999."]
    layout: Annotated[Literal["wide", "long", "plate"], "A long table has one result a row."]
    sample_column: Annotated[str, "A long table's sample ids."]
    feature_column: Annotated[str, "A long table's feature names."]
    value_column: Annotated[str, "A long table's results."]
    unit_column: Annotated[str, "A long table's units."]
    qualifier_column: Annotated[str, "A long table's column of < and >."]
    repeats: Annotated[Literal["last", "first", "error"], "Which of repeated results counts."]
    records_path: Annotated[str, "The dotted path to the records in a JSON object."]
    delimiter: Annotated[str, "The character between cells, or tab or space."]
    decimal: Annotated[Literal[".", ","], "The decimal mark."]
    encoding: Annotated[str, "The text encoding, such as cp1251."]
    header_row: Annotated[int, "The header's line; 0 if there is none."]
    data_row: Annotated[int, "The first line of measurements."]
    last_row: Annotated[int, "The table's last line, if other sections follow it."]
    short_rows: Annotated[Literal["missing", "error"], "What the cells that a row lacks mean."]


class ReadingAnyFormat(Reading, total=False):
    """Reading the file (what is left out is inferred)"""

    format: Annotated[str, "The file's format, where its content does not show it."]
    filename: Annotated[str, "A name for the file, which may help to tell its format."]


class Nearest(TypedDict, total=False):
    """Searching"""

    model: Annotated[str, "Search a model's features: its id, an alias, or latest."]
    k: Annotated[int, "How many neighbors."]
    metric: Annotated[Metric, "By default the model's, or the dataset's."]
    p: Annotated[float, "The power of minkowski and ul."]
    l: Annotated[int, "How many of the largest differences ul sums."]
    dims: Annotated[int, "Use only this many top-priority dimensions."]
    c: Annotated[float, "The priority's weight on the query's deviation."]
    basis: Annotated[Literal["features", "pca"], "What dims counts."]
    radius: Annotated[float, "Only within this distance."]
    epsilon: Annotated[float, "Only within this much on every dimension."]
    features: Annotated[list[str], "Only these features."]
    missing: Annotated[Literal["error", "omit", "impute"], "For features that a query leaves out."]
    filter: Annotated[Filter, 'Only samples with such metadata: {"group": "control"}.']
    exclude_same: Annotated[str, "Leave out samples that share this field with the query."]
    group_by: Annotated[str, "The best sample for each value of this field."]
    min_version: Annotated[int, "Wait for this version of the dataset."]
    if_version: Annotated[int, "Refuse any other version of the dataset."]
    explain: Annotated[bool, "Add the priorities, and what weighs most in each distance."]


class Search(Nearest, total=False):
    """Searching"""

    direction: Annotated[Literal["nearest", "farthest"], "Nearest by default."]


class ClassSearch(Nearest, total=False):
    """Searching and voting"""

    against: Annotated[bool, "Also let the k farthest vote against their class."]
    expected: Annotated[Scalar, "Test whether the sample is of this class."]
    max_distance: Annotated[float, "The test's threshold; by default from the class's spread."]


class Check(TypedDict, total=False):
    """Checking"""

    model: Annotated[str, "Measure on a model's features: its id, an alias, or latest."]
    label: Annotated[str, "The metadata field with each sample's class."]
    batch: Annotated[str, "The metadata field with each sample's batch."]
    metric: Annotated[DefaultMetric, "By default the model's, or the dataset's."]


class BatchSearch(Search, Reading, total=False):
    """A search whose queries may be a file."""


class Selection(TypedDict, total=False):
    """Selecting"""

    n_features: Annotated[Count, "How many to select: 100 by default, or half of a narrow table."]
    n_clusters: Annotated[Count, "How many virtual clusters; by default chosen from the data."]
    method: Annotated[str, "The selector; dvlr by default."]
    params: Annotated[dict[str, Any], "The selector's own parameters."]
    seed: Annotated[int, "The seed of every random choice."]
    preprocess: Annotated[
        list[str | dict[str, Any]], 'Steps, in order: log, or {"step": "center", "by": "plate"}.'
    ]
    panel_only: Annotated[bool, "Later samples will have only the selected features."]
    filter: Annotated[Filter, 'Fit on the samples with such metadata: {"group": "control"}.']
    features: Annotated[Features, 'The candidates: names, or {"from": 600, "to": 1800}.']
    exclude_features: Annotated[Features, "Features to leave out, in the same form."]
    label: Annotated[str, "A metadata field of known classes to evaluate against."]
    batch: Annotated[str, "A metadata field, such as the plate, that clusters should not follow."]
    stability: Annotated[int, "Rate each feature by selecting again on this many resamples."]
    metric: Annotated[DefaultMetric, "The model's default metric."]
