"""What a `Labkin` keeps, seen from behind its back."""

from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from sqlalchemy import create_engine, text


@contextmanager
def database(server):
    url = server.settings.get("database_url", f"sqlite:///{server.data_dir}/labkin.db")
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    try:
        with engine.begin() as connection:
            yield connection
    finally:
        engine.dispose()


def column(server, query):
    with database(server) as connection:
        return connection.scalars(text(query)).all()


def bucket_of(server):
    from tests.services import bucket

    port = urlsplit(server.environment["AWS_ENDPOINT_URL"]).port
    return bucket(port, urlsplit(server.settings["storage_url"]).path.strip("/"))


def file_ids(server):
    """The stored files: those in the bucket, or else those in the folder."""
    if "storage_url" in server.settings:
        return {entry["path"] for entry in bucket_of(server).list().collect()}
    return {path.name for path in (server.data_dir / "files").iterdir()}


def strays(server):
    """Temporary files, and stored ones that no dataset or model refers to."""
    used = {*column(server, "SELECT features_file FROM datasets")}
    used.update(column(server, "SELECT pipeline_file FROM models"))
    segments = "".join(column(server, "SELECT CAST(segments AS TEXT) FROM datasets"))
    held = file_ids(server) | {path.name for path in server.data_dir.glob("cache/*")}
    unused = [id for id in held - used if id not in segments]
    return unused + list(server.data_dir.glob("scratch/*/*"))


def contents(server):
    """The bytes of every file in the data folder and in the bucket, by name."""
    found = {}
    for path in server.data_dir.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            found[str(path.relative_to(server.data_dir))] = path.read_bytes()
    if "storage_url" in server.settings:
        bucket = bucket_of(server)
        for id in file_ids(server):
            with suppress(FileNotFoundError):
                found[f"bucket/{id}"] = bytes(bucket.get(id).bytes())
    return found


def flip_last_byte(path):
    data = path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
