"""What a caller may say about a file, and how much of one is accepted."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from labkin.errors import InvalidInput, TooLarge

Format = Literal[
    "csv", "tsv", "json", "workbook", "parquet", "npy", "npz", "mat",
    "gct", "geo", "arff", "h5ad", "mtx", "jcamp",
]  # fmt: skip
SamplesIn = Literal["rows", "columns"]

_SHEETS = {"csv", "tsv", "workbook"}
_LINES = {*_SHEETS, "json", "gct", "geo", "arff"}
_NAMED_COLUMNS = {*_LINES, "parquet"}
_ARRAYS = {"npy", "npz", "mat", "h5ad", "mtx", "JSON matrix"}
# The formats that an option applies to; one that is not here applies to all.
_APPLIES = {
    "sheet": {"workbook"},
    "layer": {"h5ad", "npz", "mat"},
    "records_path": {"json", "JSON matrix"},
    "delimiter": {"csv", "tsv"},
    "encoding": {*_LINES, "JSON matrix", "jcamp", "mtx"} - {"workbook"},
    "decimal": {*_NAMED_COLUMNS, "JSON matrix", "npy", "npz"},
    "samples_in": _NAMED_COLUMNS | _ARRAYS,
    "short_rows": _LINES,
    **dict.fromkeys(("header_row", "data_row", "last_row"), _SHEETS),
    **dict.fromkeys(
        (
            "id_column", "feature_columns", "metadata_columns", "layout", "repeats",
            "sample_column", "feature_column", "value_column", "unit_column", "qualifier_column",
        ),
        _NAMED_COLUMNS,
    ),
}  # fmt: skip


def _option(description: str, **constraints: Any) -> Any:
    return Field(None, description=description, **constraints)


class ReadOptions(BaseModel):
    """Each option overrides one part of a reading; what is left out is inferred from the file.

    A column is given by its name, by its number from 1, or in JSON records by its dotted path.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    filename: str | None = _option("The file's name. Its content decides the format.")
    format: Format | None = _option("The format, where the content does not show it.")
    samples_in: SamplesIn | None = _option("Whether each row or each column is a sample.")
    id_column: str | None = _option("The column that labels the rows; empty for none.")
    feature_columns: list[str] | None = _option(
        "The columns that hold the measurements; `*` matches any text. The rest are metadata."
    )
    metadata_columns: list[str] | None = _option(
        "Columns that are not measurements, even if numeric; `*` matches any text."
    )
    sheet: str | None = _option("A workbook's sheet, by name or by number from 1.")
    member: str | None = _option("The file to read in a zip or tar archive.")
    layer: str | None = _option("The matrix to read: an h5ad layer, or an npz or mat variable.")
    zeros: Literal["value", "missing"] | None = _option(
        "Whether 0 is a measurement. It is, except in formats that write 0 for 'not measured'."
    )
    missing_values: list[str] | None = _option("More cell texts that mean missing, such as -999.")
    layout: Literal["wide", "long", "plate"] | None = _option(
        "`wide` has a sample or a feature a row, `long` a result a row, `plate` grids of wells."
    )
    sample_column: str | None = _option("In a long table, the column of sample ids.")
    feature_column: str | None = _option("In a long table, the column of feature names.")
    value_column: str | None = _option("In a long table, the column of results.")
    unit_column: str | None = _option("In a long table, the column of units.")
    qualifier_column: str | None = _option("In a long table, the column that holds < or >.")
    repeats: Literal["last", "first", "error"] | None = _option(
        "In a long table, which of a sample's results for one feature counts; `last` by default."
    )
    records_path: str | None = _option("The dotted path to the list of records in a JSON object.")
    delimiter: str | None = _option(
        "The character between cells, or `tab` or `space`.", pattern=r"^(tab|space|[\t -!#-~])$"
    )
    decimal: Literal[".", ","] | None = _option("The decimal mark.")
    encoding: str | None = _option("The text encoding, such as `cp1251` or `shift_jis`.")
    header_row: int | None = _option("The header's line, from 1; 0 if there is none.", ge=0)
    data_row: int | None = _option(
        "The first line of measurements, from 1. Lines between it and the header are annotations.",
        ge=1,
    )
    last_row: int | None = _option("The table's last line, if other sections follow it.", ge=1)
    short_rows: Literal["missing", "error"] | None = _option(
        "Whether the cells that a row lacks at its end are missing values."
    )

    @field_validator("feature_columns", "metadata_columns", "missing_values", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @classmethod
    def checked(cls, options: dict[str, Any]) -> Self:
        try:
            return cls(**options)
        except ValidationError as error:
            first = error.errors()[0]
            if first["type"] == "extra_forbidden":
                cause = f"there is none. The options are {', '.join(cls.model_fields)}"
            else:
                cause = f"{first['msg']}, not {first['input']!r}"
            raise InvalidInput(f"Reading option {first['loc'][0]!r}: {cause}.") from None

    def check_apply(self, format: str) -> None:
        """An option that would do nothing shows that the file is not what the caller thinks."""
        for name in sorted(self.model_fields_set & _APPLIES.keys()):
            if format not in _APPLIES[name] and getattr(self, name) not in (None, "", []):
                raise InvalidInput(
                    f"`{name}` does not apply to this file, which is read as {format}. "
                    "Leave it out."
                )


@dataclass(frozen=True)
class ReadLimits:
    """Input past any of these is refused before it is expanded."""

    max_upload_bytes: int = 2 << 30
    max_features: int = 1_000_000
    max_samples: int = 10_000_000
    max_cells: int = 1 << 29
    max_json_depth: int = 32

    def check_bytes(self, size: int, compressed: int | None = None) -> None:
        """`size` is what the upload holds, once unpacked from `compressed` bytes."""
        if size > self.max_upload_bytes:
            raise TooLarge(
                f"The file holds more than the limit of {self.max_upload_bytes:,} bytes "
                "(LABKIN_MAX_UPLOAD_BYTES)."
            )
        if compressed is not None and size > max(64 << 20, 200 * compressed):
            raise TooLarge(
                "The file unpacks to more than 64 MiB and 200 times its size, which is the limit "
                "for compressed files. Send it uncompressed, within LABKIN_MAX_UPLOAD_BYTES."
            )

    def check_shape(self, n_samples: int, n_features: int) -> None:
        _check(n_samples, self.max_samples, "samples", "LABKIN_MAX_SAMPLES")
        _check(n_features, self.max_features, "features", "LABKIN_MAX_FEATURES")
        self.check_cells(n_samples * n_features)

    def check_cells(self, count: int) -> None:
        _check(count, self.max_cells, "cells", "LABKIN_MEMORY_BUDGET")


def _check(count: int, limit: int, what: str, setting: str) -> None:
    if count > limit:
        raise TooLarge(
            f"The table has at least {count:,} {what}; the limit is {limit:,} ({setting})."
        )


DEFAULT_LIMITS = ReadLimits()
