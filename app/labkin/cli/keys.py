"""`labkin keys`."""

from itertools import islice
from typing import Annotated

import typer

from labkin.cli.group import listing
from labkin.cli.options import OnlyDataset, command
from labkin.cli.output import Output, say
from labkin.client import Client
from labkin.client.options import KeyScope

app = listing("List, make and revoke API keys, and see what they changed.")

Name = Annotated[str, typer.Argument(help="The key's name.")]


@app.command("list")
@command
def list_keys(client: Client, output: Output) -> None:
    """List the keys, without their secrets."""
    output.show_list(client.api_keys(), ("name", "scope", "datasets", "created_at", "revoked_at"))


@app.command()
@command
def create(
    name: Name,
    client: Client,
    output: Output,
    scope: Annotated[KeyScope, typer.Option(help="What it may do.")] = "read",
    dataset: Annotated[
        list[str] | None, typer.Option(help="Only for this dataset. Repeatable.")
    ] = None,
) -> None:
    """Make a key, and print its secret this once."""
    key = client.create_key(name, scope, dataset)
    say(f"Made the {scope} key {name}. Keep its secret: it is not shown again.", err=True)
    output.show(key, text=lambda: say(key["key"]))


@app.command()
@command
def revoke(name: Name, client: Client) -> None:
    """Revoke a key."""
    client.revoke_key(name)
    say(f"Revoked {name}.")


@app.command()
@command
def audit(
    client: Client,
    output: Output,
    dataset: OnlyDataset = None,
    limit: Annotated[int, typer.Option(min=1, help="How many changes at most.")] = 100,
) -> None:
    """Show who changed what, newest first."""
    changes = islice(client.audit(dataset), limit)
    output.show_list(changes, ("at", "key", "action", "dataset", "detail"))
