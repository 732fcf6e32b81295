"""The servers that `benchmarks.over_http` compares, each on loopback with its own client.

Each is a context manager that loads `values` and gives `search(q) -> rows` and the seconds that
loading took.
"""

import base64
import io
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httptools
import numpy as np
import orjson

from tests.servers import KEY, Labkin, eventually, free_port

K = 10


class Http:
    """One keep-alive connection, for every HTTP server. Its parser is compiled, as libpq's is."""

    def __init__(self, port):
        self.port = port
        self.connect()

    def connect(self):
        self.used_at = time.monotonic()
        self.connection = socket.create_connection(("127.0.0.1", self.port))
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.parser = httptools.HttpResponseParser(self)

    @classmethod
    def when_up(cls, port):
        def connect():
            with suppress(ConnectionError):
                return cls(port)

        return eventually(connect)

    def call(self, method, path, body=b"", kind="application/json"):
        if time.monotonic() - self.used_at > 3:  # servers close an idle connection
            self.connect()
        self.used_at = time.monotonic()
        if not isinstance(body, bytes):
            body = orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
        head = (
            f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nX-API-Key: {KEY}\r\n"
            f"Content-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        self.connection.sendall(head.encode() + body)
        self.reply, self.is_complete = b"", False
        while not self.is_complete:
            data = self.connection.recv(1 << 16)
            assert data, "the server hung up"
            self.parser.feed_data(data)
        assert self.parser.get_status_code() < 300, self.reply
        return orjson.loads(self.reply)

    def on_body(self, data):
        self.reply += data

    def on_message_complete(self):
        self.is_complete = True


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@contextmanager
def running(*command, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet, **options) as process:
        try:
            yield
        finally:
            process.send_signal(2)


@contextmanager
def labkin(values, binary=False):
    with tempfile.TemporaryDirectory() as folder, Labkin(Path(folder)) as server:
        client = Http(server.port)
        server.select(server.upload(np.eye(4)))  # the worker has finished starting
        started = time.perf_counter()
        client.call("POST", "/datasets?name=bench", npy(values))
        eventually(lambda: client.call("GET", "/datasets/bench")["index"] == "ready", 600)

        def search(q):
            body = (npy(q), "application/x-npy") if binary else ({"q": q},)
            reply = client.call("POST", "/neighbors?dataset=bench", *body)
            return [int(neighbor["id"]) for neighbor in reply["neighbors"]]

        yield search, time.perf_counter() - started


@contextmanager
def chroma(values):
    """`CHROMA` names the `chroma` command, if it lives in another environment."""
    port, root = (
        free_port(),
        "/api/v2/tenants/default_tenant/databases/default_database/collections",
    )
    command = os.environ.get("CHROMA", "chroma"), "run", "--host", "127.0.0.1", "--port", port
    quiet = os.environ | {"ANONYMIZED_TELEMETRY": "False"}
    with tempfile.TemporaryDirectory() as folder, running(*command, "--path", folder, env=quiet):
        client = Http.when_up(port)
        started = time.perf_counter()
        path = f"{root}/{client.call('POST', root, {'name': 'bench'})['id']}"
        step = min(5_000, 2_000_000 // values.shape[1])
        for start in range(0, len(values), step):
            part = values[start : start + step]
            ids = [str(start + row) for row in range(len(part))]
            packed = [base64.b64encode(row).decode() for row in part]  # as its own client sends
            client.call("POST", f"{path}/add", {"ids": ids, "embeddings": packed})

        def search(q):
            query = {"query_embeddings": [q], "n_results": K, "include": ["distances"]}
            return list(map(int, client.call("POST", f"{path}/query", query)["ids"][0]))

        yield search, time.perf_counter() - started


@contextmanager
def pgvector(values):
    """`PGVECTOR_BIN` is the folder of a PostgreSQL that has the extension."""
    import psycopg

    def packed(row):
        return struct.pack(">HH", len(row), 0) + row.astype(">f4").tobytes()

    programs, port = Path(os.environ["PGVECTOR_BIN"]), free_port()
    user = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, **user)
        initdb = [programs / "initdb", "-U", "bench", "-A", "trust", folder]
        subprocess.run(initdb, check=True, capture_output=True, cwd=folder, **user)
        tuning = "--shared_buffers=1GB", "--max_parallel_workers_per_gather=0", "--jit=off"
        address = "-h", "127.0.0.1", "-p", port, "-k", folder
        with running(programs / "postgres", "-D", folder, *address, *tuning, cwd=folder, **user):

            def connect():
                with suppress(psycopg.OperationalError):
                    return psycopg.connect(
                        f"postgresql://bench@127.0.0.1:{port}/postgres", autocommit=True
                    )

            with eventually(connect) as database:
                started = time.perf_counter()
                storage = "PLAIN" if values.shape[1] <= 2_000 else "EXTERNAL"
                database.execute("CREATE EXTENSION vector")
                database.execute(
                    f"CREATE TABLE t (id int, v vector({values.shape[1]}) STORAGE {storage})"
                )
                with database.cursor().copy("COPY t FROM STDIN (FORMAT BINARY)") as copy:
                    copy.set_types(["int4", "bytea"])
                    for id, row in enumerate(values):
                        copy.write_row((id, packed(row)))
                database.execute("VACUUM ANALYZE t")
                loading = time.perf_counter() - started
                raw = database.pgconn
                raw.prepare(b"near", b"SELECT id FROM t ORDER BY v <-> $1::vector LIMIT %d" % K)

                def search(q):
                    found = raw.exec_prepared(b"near", [packed(q)], [1])
                    return [int(found.get_value(row, 0)) for row in range(found.ntuples)]

                yield search, loading


@contextmanager
def faiss_behind_fastapi(values):
    port = free_port()
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, values)
        with running(sys.executable, "-m", "benchmarks.servers", file.name, port):
            client = Http.when_up(port)
            yield (lambda q: client.call("POST", "/search", {"q": q})), None


def serve_faiss(path, port):
    import faiss
    import uvicorn
    from fastapi import FastAPI, Request, Response

    values, app = np.load(path), FastAPI()
    index = faiss.IndexFlatL2(values.shape[1])
    index.add(values)
    faiss.omp_set_num_threads(1)

    @app.post("/search")
    async def search(request: Request):
        q = np.array([orjson.loads(await request.body())["q"]], np.float32)
        return Response(orjson.dumps(index.search(q, K)[1][0].tolist()))

    uvicorn.run(app, host="127.0.0.1", port=int(port), access_log=False)


if __name__ == "__main__":
    serve_faiss(*sys.argv[1:])
