"""The client's calls on datasets and their samples."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Unpack, cast

from labkin.client.options import (
    DefaultMetric,
    ExportFormat,
    Filter,
    NewFeatures,
    OnConflict,
    ReadingAnyFormat,
)
from labkin.client.payloads import Data, as_metadata
from labkin.client.replies import (
    Appended,
    Dataset,
    Feature,
    MetadataField,
    Preview,
    Record,
    Sample,
    Written,
)
from labkin.client.session import Sent, Session, given, route

if TYPE_CHECKING:
    from labkin.tables.table import Table

Ids = str | Sequence[str]

_EXPORTS: dict[str, ExportFormat] = {".parquet": "parquet", ".json": "json"}


class DatasetCalls(Session):
    def upload(
        self,
        name: str | None,
        data: Data,
        *,
        metadata: "Data | None" = None,
        metric: DefaultMetric | None = None,
        progress: Sent | None = None,
        idempotency_key: str | None = None,
        **reading: Unpack[ReadingAnyFormat],
    ) -> Dataset:
        """Store a table as a new dataset.

        Args:
            name: None names it after its file.
            data: a file, a folder such as a 10x triplet, a file's bytes, an array, a data frame,
                a `Table`, lists, or `{"values", "sample_ids", "feature_names", "metadata"}`.
            metadata: a second table, joined by sample id.
            progress: called with the bytes sent and their total.
            idempotency_key: makes a repeat of this call, even by another process, store nothing.
        """
        params = {"name": name, "metric": metric, **reading}
        reply = self._send_table("/datasets", data, params, progress, metadata, idempotency_key)
        return cast(Dataset, reply)

    def preview(
        self,
        data: Data,
        *,
        metadata: "Data | None" = None,
        progress: Sent | None = None,
        **reading: Unpack[ReadingAnyFormat],
    ) -> Preview:
        """How `upload` would read the table; nothing is stored."""
        reply = self._send_table("/datasets/preview", data, reading, progress, metadata)
        return cast(Preview, reply)

    def append(
        self,
        name: str,
        data: Data,
        on_conflict: OnConflict = "error",
        *,
        new_features: NewFeatures | None = None,
        if_version: int | None = None,
        progress: Sent | None = None,
        idempotency_key: str | None = None,
        **reading: Unpack[ReadingAnyFormat],
    ) -> Appended:
        """Add samples, in any form that `upload` takes; `on_conflict` is for ids in use."""
        rules = {"on_conflict": on_conflict, "new_features": new_features, "if_version": if_version}
        path = route("datasets", name, "samples")
        reply = self._send_table(path, data, {**rules, **reading}, progress, None, idempotency_key)
        return cast(Appended, reply)

    def datasets(self) -> Iterator[Dataset]:
        return self.pages("/datasets")

    def dataset(self, name: str) -> Dataset:
        return cast(Dataset, self._call("GET", route("datasets", name)))

    def update_dataset(
        self,
        name: str,
        *,
        metric: DefaultMetric | None = None,
        refresh_fill: bool = False,
        if_version: int | None = None,
    ) -> Dataset:
        """Change the default metric, or take the fill values anew from today's samples."""
        body = given({"metric": metric, "refresh_fill": refresh_fill, "if_version": if_version})
        return cast(Dataset, self._call("PATCH", route("datasets", name), json=body))

    def delete_dataset(self, name: str) -> None:
        """Delete the dataset with its models."""
        self.request("DELETE", route("datasets", name))

    def features(self, name: str) -> Iterator[Feature]:
        return self.pages(route("datasets", name, "features"), limit=10_000)

    def metadata_fields(self, name: str) -> list[MetadataField]:
        return cast(
            list[MetadataField], self._call("GET", route("datasets", name, "fields"))["items"]
        )

    def samples(
        self,
        name: str,
        sample: Ids | None = None,
        *,
        filter: Filter | None = None,
        values: bool = False,
    ) -> Iterator[Sample]:
        """The samples' ids and metadata, and their `values` if asked; `table` is quicker there."""
        path, limit = route("datasets", name, "samples"), 100 if values else 10_000
        return self.pages(path, sample=sample, filter=filter, values=values, limit=limit)

    def export(
        self,
        name: str,
        path: str | os.PathLike[str],
        sample: Ids | None = None,
        *,
        filter: Filter | None = None,
        format: ExportFormat | None = None,
    ) -> None:
        """Save samples as a file that uploads again. Its ending picks the format, or else CSV."""
        format = format or _EXPORTS.get(Path(path).suffix.lower(), "csv")
        params = {"sample": sample, "filter": filter, "format": format.replace("json", "table")}
        self._download(route("datasets", name, "samples"), params, Path(path))

    def table(
        self, name: str, sample: Ids | None = None, *, filter: Filter | None = None
    ) -> "Table":
        """The samples as a `Table`."""
        from labkin.tables import read_table

        with TemporaryDirectory() as folder:
            self.export(name, path := Path(folder, "samples.parquet"), sample, filter=filter)
            return read_table(path)

    def delete_samples(
        self,
        name: str,
        sample: Ids | None = None,
        *,
        filter: Filter | None = None,
        if_version: int | None = None,
    ) -> Written:
        ids = [sample] if isinstance(sample, str) else sample
        body = given({"sample": ids, "filter": filter, "if_version": if_version})
        return cast(Written, self._call("DELETE", route("datasets", name, "samples"), json=body))

    def correct_metadata(
        self, name: str, sample: str, metadata: Record, *, if_version: int | None = None
    ) -> Written:
        """Set some fields of one sample's metadata; the others stay."""
        body = given({"sample": sample, "metadata": metadata, "if_version": if_version})
        return cast(Written, self._call("PATCH", route("datasets", name, "samples"), json=body))

    def join_metadata(
        self,
        name: str,
        data: Data,
        *,
        id_column: str | None = None,
        sheet: str | None = None,
        if_version: int | None = None,
    ) -> Written:
        """Join a table of metadata by sample id."""
        params = {"id_column": id_column, "sheet": sheet, "if_version": if_version}
        path = route("datasets", name, "metadata")
        return cast(Written, self._send_table(path, as_metadata(data), params))
