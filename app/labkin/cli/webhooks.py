"""`labkin webhooks`: the addresses that hear when a job ends."""

from typing import Annotated

import typer

from labkin.cli.options import command
from labkin.cli.output import Output, say
from labkin.client import Client
from labkin.client.session import route

app = typer.Typer(no_args_is_help=True, help="Register addresses that hear when a job ends.")


@app.command()
@command
def create(
    address: Annotated[str, typer.Argument(help="The URL that gets the signed POST.")],
    client: Client,
    output: Output,
) -> None:
    """Register an address, and show its signing secret once."""
    output.show(client.request("POST", "/webhooks", json={"url": address}))


@app.command("list")
@command
def list_webhooks(client: Client, output: Output) -> None:
    """List the addresses, with the deliveries that each has yet to accept."""
    output.show(list(client.pages("/webhooks")), header=("id", "url"))


@app.command()
@command
def delete(id: Annotated[str, typer.Argument(help="The webhook's id.")], client: Client) -> None:
    """Remove an address, with the deliveries that it is still owed."""
    client.request("DELETE", route("webhooks", id))
    say(f"Deleted webhook {id}.")
