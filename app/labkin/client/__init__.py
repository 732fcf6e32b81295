"""The Python client of a labkin server."""

from labkin.client.admin import AdminCalls
from labkin.client.datasets import DatasetCalls
from labkin.client.models import ModelCalls
from labkin.client.searches import SearchCalls

__all__ = ["Client"]


class Client(DatasetCalls, ModelCalls, SearchCalls, AdminCalls):
    """A connection to a labkin server, which threads may share. Replies are plain dicts."""
