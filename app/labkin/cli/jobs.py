"""`labkin jobs`, and waiting for a job."""

from typing import Annotated

import typer

from labkin.cli.group import listing
from labkin.cli.options import OnlyDataset, command
from labkin.cli.output import Output, fields, progress_bar, say
from labkin.client import Client
from labkin.client.options import JobStatus
from labkin.client.replies import Job

app = listing("List, watch and cancel jobs.")

Id = Annotated[str, typer.Argument(help="The job's id.")]
Wait = Annotated[bool, typer.Option(help="Wait for the job, or only queue it.")]

_LISTED = ("id", "kind", "dataset", "status", "progress", "model", "created_at", "error")


@app.command("list")
@command
def list_jobs(
    client: Client,
    output: Output,
    dataset: OnlyDataset = None,
    status: Annotated[JobStatus | None, typer.Option(help="Only jobs in this state.")] = None,
) -> None:
    """List the jobs, newest first."""
    output.show_list(client.jobs(dataset, status), _LISTED)


@app.command()
@command
def show(id: Id, client: Client, output: Output) -> None:
    """Show a job as it stands."""
    show_job(client.job(id), output)


@app.command()
@command
def wait(id: Id, client: Client, output: Output) -> None:
    """Wait until a job ends; fail if it does."""
    show_job(finished(client, id, "Running"), output)


@app.command()
@command
def cancel(id: Id, client: Client, output: Output) -> None:
    """Stop a job that is queued or running."""
    show_job(client.cancel(id), output)


def show_job(job: Job, output: Output) -> None:
    row = {name: job.get(name) for name in (*_LISTED, "started_at", "finished_at")}
    output.show(job, [row], lambda: fields(row))


def finished(client: Client, id: str, label: str) -> Job:
    """The job once it has succeeded, after a progress bar."""
    try:
        with progress_bar(label) as update:

            def watch(job: Job) -> None:
                queued = job["status"] == "queued"
                update(job["progress"], 1, "Waiting for a worker" if queued else label)

            return client.wait(id, progress=watch)
    except KeyboardInterrupt:
        say(f"The job goes on. `labkin jobs cancel {id}` stops it.", err=True)
        raise
