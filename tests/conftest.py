import os
from contextlib import closing

import pytest

from tests.servers import Labkin

ON_SERVICES = "LABKIN_TEST_SERVICES" in os.environ  # .ci/services sets it


def pytest_make_parametrize_id(val, argname):
    """Archives hold the time of their making, and all test processes must agree on the ids."""
    return argname if isinstance(val, bytes) else None


def pytest_collection_modifyitems(config, items):
    """On the real services run whatever depends on them; without them, all that can do without."""

    def is_wanted(item):
        if item.get_closest_marker("services"):
            return ON_SERVICES
        return not ON_SERVICES or "backing" in item.fixturenames

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


@pytest.fixture(scope="session")
def backing():
    """Gives the settings of a fresh database, queue and file store: none for the built-in ones."""
    if not ON_SERVICES:
        return dict
    from tests.services import Ports

    return Ports.shared().fresh


@pytest.fixture(scope="session")
def server(tmp_path_factory, backing):
    """One running service, which tests share; each works on datasets of its own."""
    with Labkin(tmp_path_factory.mktemp("data"), **backing()) as running:
        yield running


@pytest.fixture
def http(server):
    return server.http


@pytest.fixture
def new_settings(tmp_path_factory, backing, monkeypatch):
    """Gives the settings of an unused store, for this process."""
    from labkin.settings import Settings

    def make(**given):
        parts = backing()
        for name, value in parts.pop("variables", {}).items():
            monkeypatch.setenv(name, value)
        return Settings(data_dir=tmp_path_factory.mktemp("data"), **parts | given)

    return make


@pytest.fixture
def local(new_settings):
    """The service in this process with nothing running, so that a test takes each step itself."""
    from tests.local import Local

    with closing(Local(new_settings())) as service:
        yield service
