"""Joining a table of metadata to samples, and correcting one sample's."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from labkin.errors import InvalidInput
from labkin.service.call import Call, once
from labkin.service.revisions import Change, commit
from labkin.service.server import Server
from labkin.service.uploads import Upload, parsed_metadata
from labkin.store.schema import Document
from labkin.store.snapshot import Snapshot
from labkin.tables.table import Record, Table


def joined(server: Server, table: Table, upload: Upload) -> Table:
    """`table`, with the metadata in `upload` added by sample id."""
    records, warnings = _read(server, upload, table.sample_ids)
    metadata = [
        own | records.get(sample, {})
        for sample, own in zip(table.sample_ids, table.metadata, strict=True)
    ]
    reading = table.reading | {"warnings": [*table.reading.get("warnings", []), *warnings]}
    return replace(table, metadata=metadata, reading=reading)


@once
def join(call: Call, name: str, upload: Upload, if_version: int | None) -> Document:
    def plan(snapshot: Snapshot) -> Change:
        stack = snapshot.stack
        records, warnings = _read(
            call.server, upload, [stack.sample_ids[row] for row in stack.rows]
        )
        return replace(_corrected(snapshot, records), reply={"warnings": warnings})

    return commit(call, name, "metadata.join", plan, if_version)


@once
def correct(call: Call, name: str, sample: str, record: Record, if_version: int | None) -> Document:
    def plan(snapshot: Snapshot) -> Change:
        snapshot.stack.rows_of([sample])  # refuses an unknown id
        return _corrected(snapshot, {sample: record})

    return commit(call, name, "metadata.correct", plan, if_version)


def _corrected(snapshot: Snapshot, records: Mapping[str, Record]) -> Change:
    """Set the fields that `records` give, and keep the others."""
    fields = list({field: None for record in records.values() for field in record})
    change = Change(snapshot, summary={"updated": len(records), "fields": fields})
    for sample, record in records.items():
        if found := snapshot.find(sample):
            part, row = found
            if part not in change.corrected:
                change.corrected[part] = replace(part.samples, metadata=[*part.samples.metadata])
            change.corrected[part].metadata[row] = part.samples.metadata[row] | record
    return change


def _read(
    server: Server, upload: Upload, sample_ids: Collection[str]
) -> tuple[dict[str, Record], list[Document]]:
    """The upload's records for these samples, and a warning for each side's leftovers."""
    known = dict.fromkeys(sample_ids)
    records = parsed_metadata(server, upload, known)
    strangers = [sample for sample in records if sample not in known]
    if len(strangers) == len(records):
        raise InvalidInput(
            f"No id in the metadata table, such as {next(iter(records), '')!r}, is a sample's, "
            f"such as {next(iter(known))!r}. Name the column that holds the ids."
        )
    leftovers = {
        "unknown_samples": (strangers, "rows of the metadata table match no sample"),
        "samples_without_metadata": (
            [sample for sample in known if sample not in records],
            "samples are not in the metadata table",
        ),
    }
    warnings = [
        {"code": code, "detail": f"{len(ids)} {what}, such as {ids[0]!r}."}
        for code, (ids, what) in leftovers.items()
        if ids
    ]
    return {sample: records[sample] for sample in known if sample in records}, warnings
