"""The service without HTTP, workers or background chores."""

import numpy as np
import orjson
from sqlalchemy import update

from labkin.service import appends, datasets, keys, models, samples
from labkin.service.call import Call
from labkin.service.server import Server
from labkin.service.uploads import Upload
from labkin.store.schema import File, Job
from labkin.store.snapshot import Snapshot
from labkin.tables.options import ReadOptions


def drawn(*ids, n_features=12):
    """Samples with random values, by id."""
    random = np.random.default_rng(list("".join(ids).encode()))
    return dict(zip(ids, random.random((len(ids), n_features)).tolist(), strict=True))


def numbered(n, n_features=12):
    return drawn(*(f"s{number}" for number in range(n)), n_features=n_features)


class Local:
    """Works on one dataset, named `serum`."""

    def __init__(self, settings):
        self.server = Server(settings)
        self.settings, self.store = settings, self.server.store
        keys.ensure_first(self.server)
        self.call = Call(self.server, next(iter(self.server.catalog.keys.values())))

    def close(self):
        self.server.close()

    @property
    def dataset(self):
        self.server.catalog.refresh()
        return self.call.dataset("serum")

    def create(self, rows):
        datasets.create(self.call, "serum", _upload(rows), None, "euclidean")

    def put(self, rows):
        appends.append(self.call, "serum", _upload(rows), "replace", None, None)

    def delete(self, *ids):
        samples.delete(self.call, "serum", list(ids), None, None)

    def rows(self):
        """The samples in order, as the files hold them."""
        table = Snapshot(self.dataset, self.store.files.path).stack.whole()
        return list(zip(table.sample_ids, table.values.tolist(), strict=True))

    def select(self, **request):
        return models.select(self.call, models.Selection(dataset="serum", **request))["id"]

    def job(self, id):
        with self.store.database.read() as session:
            return session.get_one(Job, id)

    def age_files(self):
        """Let the time of every pending or released file run out."""
        with self.store.database.write() as session:
            aged = update(File).values(expires_at=File.created_at)
            session.execute(aged.where(File.expires_at.is_not(None)))


def _upload(rows):
    return Upload(
        orjson.dumps({"sample_ids": list(rows), "values": list(rows.values())}), ReadOptions()
    )
