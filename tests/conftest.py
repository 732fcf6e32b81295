import pytest

from tests.servers import Labkin


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One running service, which tests share; each works on datasets of its own."""
    with Labkin(tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.fixture
def http(server):
    return server.http
