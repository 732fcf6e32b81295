"""`labkin classify` and `labkin check`, whose exit codes can hold back a sample or a run."""

from enum import StrEnum
from typing import Annotated, Any, cast

import typer

from labkin.cli.jobs import Wait, finished, show_job
from labkin.cli.neighbors import Dataset, Metadata, Sample, Values, print_found, require_one
from labkin.cli.options import command
from labkin.cli.output import Exit, Output, cell, counted, fields, say, table
from labkin.client import Client
from labkin.client.options import Check, ClassSearch
from labkin.client.replies import Classified, Identity, Report

_FIRST_SHOWN = 20
_EXITS = {"fail": Exit.FINDINGS, "inconclusive": Exit.INCONCLUSIVE}
_COLORS = {"pass": "green", "fail": "red", "inconclusive": "yellow"}
_EVIDENCE = {
    "duplicates": ("ids", "distance", "ratio", "exact"),
    "outliers": ("id", "score", "reason", "neighbor", "distance"),
    "label_conflicts": ("id", "label", "suggested", "share"),
    "left_out": ("id", "detail"),
}


class Finding(StrEnum):
    duplicates = "duplicates"
    outliers = "outliers"
    label_conflicts = "label_conflicts"
    left_out = "left_out"
    batch_effect = "batch_effect"


@command
def classify(
    label: Annotated[str, typer.Option(help="The metadata field with each sample's class.")],
    search: ClassSearch,
    client: Client,
    output: Output,
    dataset: Dataset = None,
    sample: Sample = None,
    q: Values = None,
    metadata: Metadata = None,
) -> None:
    """Tell a sample's class by its neighbors, or test that it is the --expected one.

    A test exits with 4 if it fails, and with 5 if it is inconclusive.
    """
    require_one(sample=sample, q=q)
    reply = client.classify(dataset, q, label=label, sample=sample, metadata=metadata, **search)
    row = {
        one: reply.get(one) for one in ("label", "share", *Identity.__annotations__) if one in reply
    }
    output.show(reply, [row], lambda: _print_class(reply, label, sample))
    if code := _EXITS.get(reply.get("verdict", "pass")):
        raise typer.Exit(code)


@command
def check(
    checking: Check,
    client: Client,
    output: Output,
    dataset: Dataset = None,
    allow: Annotated[
        list[Finding] | None,
        typer.Option(help="A kind of finding that leaves the exit code 0. Repeatable."),
    ] = None,
    wait: Wait = True,
) -> None:
    """Find duplicates, outliers, doubtful labels and batch effects.

    Exits with 4 if it finds any.
    """
    if allow and not wait:
        raise typer.BadParameter("--allow needs the report, so it cannot go with --no-wait.")
    job = client.start_check(dataset, **checking)
    if not wait:
        show_job(job, output)
        return
    report = cast(Report, finished(client, job["id"], "Checking")["result"])
    found = {kind for kind, count in report["counts"].items() if count}
    rows = client.findings(job["id"]) if output.format == "csv" else []
    if (effect := report["batch_effect"]) and effect["level"] == "strong":
        found.add(Finding.batch_effect)
        rows.append({"finding": "batch_effect", "detail": effect["detail"]})
    output.show(report, rows, lambda: _print_report(report), header=("finding", "id"))
    if found.difference(allow or ()):
        raise typer.Exit(Exit.FINDINGS)


def _print_class(reply: Classified, field: str, ids: list[str] | None) -> None:
    if verdict := reply.get("verdict"):
        claim = f"the claim that {field} is {cell(reply['expected'])}"
        say(f"{verdict.upper()}: {claim}", bold=True, fg=_COLORS[verdict])
        evidence = [
            name for name in Identity.__annotations__ if name not in ("verdict", "expected")
        ]
        fields({name: reply.get(name) for name in evidence})
        say()
    if reply["votes"]:
        say(f"By vote, {field} is {cell(reply['label'])} ({reply['share']:.0%})", bold=True)
        sides = {"for": reply["votes"], "against": reply.get("against", {})}
        fields({side: {one: f"{v:.0%}" for one, v in own.items()} for side, own in sides.items()})
        say()
    print_found(reply, reply, ids)


def _evidence(report: Report, kind: str) -> list[dict[str, Any]]:
    found = cast(list[dict[str, Any]], report.get(kind))
    return [{name: one[name] for name in _EVIDENCE[kind]} for one in found]


def _print_report(report: Report) -> None:
    how = f"{report['metric']} on {counted(report['n_features'], 'feature')}"
    say(
        f"Checked {counted(report['n_samples'], 'sample')} of {report['dataset']}: {how}", bold=True
    )
    labels, effect, identity = report["labels"], report["batch_effect"], report["identity"]
    sought = {"label_conflicts": labels and labels["follow_data"], "left_out": report["left_out"]}
    for kind in (kind for kind in _EVIDENCE if sought.get(kind, True)):
        count = report["counts"][kind]
        say()
        title = kind.replace("_", " ").capitalize()
        say(f"{title}: {count or 'none'}", bold=True, fg="yellow" if count else "green")
        if count:
            table(_evidence(report, kind)[:_FIRST_SHOWN])
        if count > _FIRST_SHOWN:
            say(f"  and {count - _FIRST_SHOWN:,} more; see --csv or --json", dim=True)
    notes = {"labels": labels and labels["detail"], "batches": effect and effect["detail"]}
    if identity:
        notes["identity test"] = (
            f"{identity['false_accepts']:,} of {identity['false_claims']['total']:,} false claims "
            f"pass, and {identity['false_rejects']:,} of {identity['true_claims']['total']:,} "
            "true ones fail."
        )
    if any(notes.values()):
        say()
        fields(notes)
