"""Real PostgreSQL, Redis and SeaweedFS on loopback.

`python -m tests.services COMMAND...` runs a command with LABKIN_TEST_SERVICES naming their ports.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple
from uuid import uuid4

import psycopg
import redis
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.servers import eventually, free_port, kill_tree

SWITCH = "LABKIN_TEST_SERVICES"
BUCKET = "labkin"
S3_KEY, S3_SECRET = "the-tests-key", "the-tests-secret"


class Service:
    """A server with a folder and a port of its own, which both survive a kill."""

    user = None

    def __init__(self):
        self.port = free_port()
        self.folder = Path(mkdtemp(prefix="labkin-"))

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, user=self.user, stdout=log, stderr=log
            )
        eventually(self._is_up, 120)
        return self

    def kill(self):
        kill_tree(self.process)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def _is_up(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(
            psycopg.OperationalError, redis.ConnectionError, BaseError, FileNotFoundError
        ):
            return self.answers()


class Postgres(Service):
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root

    def __init__(self):
        super().__init__()
        shutil.chown(self.folder, self.user or os.geteuid())
        initdb = ["initdb", "--no-sync", "--auth=trust", "-U", "labkin", "-E", "UTF8", "data"]
        subprocess.run(initdb, cwd=self.folder, user=self.user, check=True, capture_output=True)

    def command(self):
        (self.folder / "data" / "postmaster.pid").unlink(missing_ok=True)  # left by a kill
        return ["postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

    def answers(self):
        with psycopg.connect(postgres_url(self.port)):
            return True


class Redis(Service):
    """It saves nothing, so a kill loses every message."""

    def command(self):
        options = ["--bind", "127.0.0.1", "--save", "", "--databases", "1000"]
        return ["redis-server", "--port", str(self.port), *options]

    def answers(self):
        with redis.Redis.from_url(f"redis://127.0.0.1:{self.port}") as client:
            return client.ping()


class Seaweed(Service):
    def __init__(self):
        super().__init__()
        parts = ("master.port", "volume.port", "filer.port")
        others = (*parts, *(f"{part}.grpc" for part in parts), "s3.port.grpc")
        self._ports = [f"-s3.port={self.port}", *(f"-{name}={free_port()}" for name in others)]
        credentials = [{"accessKey": S3_KEY, "secretKey": S3_SECRET}]
        admin = {"name": "tests", "credentials": credentials, "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [admin]}))

    def command(self):
        return [
            *("weed", "server", "-dir=.", "-s3", "-s3.port.iceberg=0", "-master.telemetry=false"),
            *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.raftHashicorp", *self._ports),
            *("-volume.max=100", "-master.volumeSizeLimitMB=64"),
            *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock", "-s3.config=s3.json"),
        ]

    def answers(self):
        """Its first write makes the bucket and is slow, so that one is made here."""
        return bucket(self.port).put("first", bytes(100_000))


def bucket(port, prefix=None):
    return S3Store(
        BUCKET,
        prefix=prefix,
        endpoint=f"http://127.0.0.1:{port}",
        access_key_id=S3_KEY,
        secret_access_key=S3_SECRET,
        client_options={"allow_http": True},
        retry_config={"max_retries": 0},
    )


def postgres_url(port, database="postgres"):
    return f"postgresql://labkin@127.0.0.1:{port}/{database}"


class Ports(NamedTuple):
    postgres: int
    redis: int
    s3: int

    @classmethod
    def shared(cls):
        """Those of the servers that `main` runs."""
        return cls(*map(int, os.environ[SWITCH].split(",")))

    def fresh(self):
        """The settings of a new database, queue and prefix, for `Labkin`."""
        name = f"labkin_{uuid4().hex}"
        with psycopg.connect(postgres_url(self.postgres), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        with redis.Redis("127.0.0.1", self.redis) as client:
            number = client.incr("queues")
        return {
            "database_url": postgres_url(self.postgres, name),
            "redis_url": f"redis://127.0.0.1:{self.redis}/{number}",
            "storage_url": f"s3://{BUCKET}/{name}",
            "variables": {
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.s3}",
                "AWS_ACCESS_KEY_ID": S3_KEY,
                "AWS_SECRET_ACCESS_KEY": S3_SECRET,
            },
        }


@contextmanager
def running():
    """PostgreSQL, Redis and SeaweedFS, with their `Ports`."""
    with ExitStack() as stack:
        services = [stack.enter_context(kind()) for kind in (Postgres, Redis, Seaweed)]
        yield *services, Ports(*(service.port for service in services))


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop the servers then too
    with running() as (*_, ports):
        return subprocess.call(sys.argv[1:], env=os.environ | {SWITCH: ",".join(map(str, ports))})


if __name__ == "__main__":
    sys.exit(main())
