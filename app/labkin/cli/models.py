"""`labkin select` and `labkin models`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from labkin.cli.group import listing
from labkin.cli.jobs import Wait, finished, show_job
from labkin.cli.options import Name, OnlyDataset, Yes, command, confirm, source
from labkin.cli.output import Output, counted, fields, say, table
from labkin.client import Client
from labkin.client.options import Reading, Selection
from labkin.client.replies import Model

app = listing("List, show, name, apply and delete models.")

Id = Annotated[str, typer.Argument(help="A model's id or, with --dataset, an alias or latest.")]
Owner = Annotated[str | None, typer.Option(help="The dataset that an alias belongs to.")]

_LISTED = ("id", "dataset", "dataset_version", "method", "n_features", "n_clusters", "created_at")
_FIRST_SHOWN = 20


@command
def select(
    dataset: Name,
    selection: Selection,
    client: Client,
    output: Output,
    alias: Annotated[str | None, typer.Option(help="Name the model, as in production.")] = None,
    wait: Wait = True,
) -> None:
    """Select features without labels, and store them as a model."""
    if alias is not None and not wait:
        raise typer.BadParameter("--alias needs the model, so it cannot go with --no-wait.")
    job = client.start_select(dataset, **selection)
    if not wait:
        return show_job(job, output)
    model = client.model(str(finished(client, job["id"], "Selecting features")["model"]))
    if alias is not None:
        client.set_alias(dataset, alias, model["id"])
    return output.show(model, ranked(model), lambda: _print_model(model, _FIRST_SHOWN))


@app.command("list")
@command
def list_models(client: Client, output: Output, dataset: OnlyDataset = None) -> None:
    """List the models, newest first."""
    output.show_list(client.models(dataset), _LISTED)


@app.command()
@command
def show(model: Id, client: Client, output: Output, dataset: Owner = None) -> None:
    """Show a model with all its features, best first."""
    found = client.model(model, dataset)
    output.show(found, ranked(found), lambda: _print_model(found, found["n_features"]))


@app.command()
@command
def alias(
    model: Id,
    alias: Annotated[str, typer.Argument(help="A name, such as production.")],
    client: Client,
    output: Output,
    dataset: Owner = None,
) -> None:
    """Give a model a name that a later selection does not move."""
    found = client.model(model, dataset)
    output.show(client.set_alias(found["dataset"], alias, found["id"]))


@app.command()
@command
def unalias(
    alias: Annotated[str, typer.Argument(help="The alias; its model stays.")],
    client: Client,
    dataset: Owner = None,
) -> None:
    """Remove an alias."""
    client.delete_alias(client.model(alias, dataset)["dataset"], alias)
    say(f"Removed the alias {alias}.")


@app.command()
@command
def transform(
    model: Id,
    file: Annotated[Path, typer.Argument(help="Raw samples, in any upload format.")],
    client: Client,
    output: Output,
    reading: Reading,
    dataset: Owner = None,
    missing: Annotated[
        Literal["error", "impute"], typer.Option(help="For features that the file lacks.")
    ] = "error",
) -> None:
    """Print samples' selected features, after the model's preprocessing."""
    reply = client.transform(model, source(file), dataset=dataset, missing=missing, **reading)
    rows = [
        {"": id} | dict(zip(reply["feature_names"], values, strict=True))
        for id, values in zip(reply["sample_ids"], reply["values"], strict=True)
    ]
    output.show(reply, rows)


@app.command()
@command
def delete(model: Id, client: Client, dataset: Owner = None, yes: Yes = False) -> None:
    """Delete a model."""
    found = client.model(model, dataset)
    confirm(f"Delete the model {found['id']} of {found['dataset']}?", yes)
    client.delete_model(found["id"])
    say(f"Deleted {found['id']}.")


def ranked(model: Model) -> list[dict[str, Any]]:
    return [{"rank": rank, **feature} for rank, feature in enumerate(model["features"], 1)]


def _print_model(model: Model, most: int) -> None:
    count = counted(model["n_features"], "feature")
    say(f"Model {model['id']}: {count} of {model['dataset']}", bold=True)
    own = {name: model.get(name) for name in ("method", "n_samples", "n_clusters", "metric")}
    fields(own | _scores(model["evaluation"]))
    say()
    table(ranked(model)[:most])
    if (more := model["n_features"] - most) > 0:
        say(f"  and {more:,} more, which `labkin models show {model['id']}` lists", dim=True)


def _scores(evaluation: dict[str, Any]) -> dict[str, str]:
    scores = {}
    if kept := evaluation.get("neighbors_kept"):
        scores["neighbors kept"] = f"{kept['selected']:.0%} (random features: {kept['random']:.0%})"
    if label := evaluation.get("label"):
        selected, every, random = (label[one]["one_nn"] for one in ("selected", "all", "random"))
        scores[f"nearest has same {label['field']}"] = (
            f"{selected:.0%} (all features: {every:.0%}, random features: {random:.0%})"
        )
    if stability := evaluation.get("stability"):
        scores["stability"] = f"{stability['mean']:.0%} (by chance: {stability['by_chance']:.0%})"
    return scores
