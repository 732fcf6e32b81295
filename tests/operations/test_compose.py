"""docker-compose.yml, as Compose reads it. No image is built: its commands run as processes."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.servers import Labkin, kill_tree

pytestmark = pytest.mark.services
SECRETS = {"POSTGRES_PASSWORD": "p", "REDIS_PASSWORD": "r", "LABKIN_API_KEY": "k"}


def configured(secrets):
    return subprocess.run(
        ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"],
        cwd=Path(__file__).parents[2],
        env={"PATH": os.environ["PATH"], **secrets},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    outcome = configured(SECRETS | {missing: ""})
    assert outcome.returncode
    assert missing in outcome.stderr


def test_only_the_api_is_published_and_only_on_loopback():
    services = json.loads(configured(SECRETS).stdout)["services"]
    ports = [
        (name, port["host_ip"]) for name in services for port in services[name].get("ports", ())
    ]
    assert ports == [("api", "127.0.0.1")]


def test_the_commands_work_together_on_one_shared_folder(tmp_path, backing):
    services, parts = json.loads(configured(SECRETS).stdout)["services"], backing()
    serve, *arguments = (
        word.replace("0.0.0.0", "127.0.0.1") for word in services["api"]["command"]
    )
    api = Labkin(
        tmp_path, *arguments, database_url=parts["database_url"], redis_url=parts["redis_url"]
    )
    assert serve == "serve"
    assert services["worker"]["environment"].keys() <= api.environment.keys()
    worker = api.spawn(*services["worker"]["command"])
    try:
        with api:
            assert api.select(api.upload([[n, n % 3, n % 5] for n in range(20)]))
        worker.terminate()
        assert worker.wait(60) == 0
    finally:
        kill_tree(worker)
