"""The Python client of a labkin server."""

from labkin.client.routes import Client

__all__ = ["Client"]
