import json
from uuid import uuid4

import pytest
from typer.testing import CliRunner

from labkin.cli import app
from labkin.lims import connection
from tests.lims.stand_ins import LabKeySite, SenaiteSite
from tests.servers import KEY, ok


class Importer:
    """`labkin import` from one site into a dataset of its own."""

    def __init__(self, server, kind, site, **credentials):
        self.http, self.kind, self.site = server.http, kind, site
        self.dataset = uuid4().hex[:12]
        self.environment = {"LABKIN_URL": server.url, "LABKIN_API_KEY": KEY, **credentials}

    def run(self, *options, url=None, **environment):
        arguments = ["import", self.kind, url or self.site.url, self.dataset, "--page-size", "4"]
        return CliRunner().invoke(
            app, [*arguments, *options], env=self.environment | environment, catch_exceptions=False
        )

    def pull(self, *options):
        run = self.run("--json", *options)
        assert run.exit_code == 0, run.output
        return json.loads(run.stdout)

    def table(self):
        return ok(self.http.get(f"/datasets/{self.dataset}/samples?format=table"))

    def cells(self):
        table = self.table()
        return {
            sample: {
                name: cell
                for name, cell in zip(table["feature_names"], row, strict=True)
                if cell is not None
            }
            for sample, row in zip(table["sample_ids"], table["values"], strict=True)
        }

    def merge(self, **table):
        ok(self.http.post(f"/datasets/{self.dataset}/samples?on_conflict=merge", json=table))


@pytest.fixture
def waits(monkeypatch):
    """The pauses between retries, which are recorded and not taken."""
    taken = []
    monkeypatch.setattr(connection, "sleep", taken.append)
    return taken


@pytest.fixture
def senaite(server, waits):
    with SenaiteSite() as site:
        login = {"SENAITE_USER": site.USER, "SENAITE_PASSWORD": site.PASSWORD}
        yield Importer(server, "senaite", site, **login)


@pytest.fixture
def labkey(server, waits):
    with LabKeySite() as site:
        yield Importer(server, "labkey", site, LABKEY_API_KEY=site.KEY)
