"""An S3-compatible store, through obstore."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import from_url

from labkin.errors import Unavailable


class Bucket:
    """`url` is `s3://BUCKET/PREFIX`; the endpoint and credentials come from the `AWS_` settings."""

    def __init__(self, url: str) -> None:
        self._store = from_url(
            url,
            client_options={
                "allow_http": True,  # only an endpoint that is given as http:// uses it
                "connect_timeout": "2s",
                "read_timeout": "20s",
                "timeout": "1h",
            },
            retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=3)},
        )

    def upload(self, name: str, source: Path) -> None:
        with _reporting_outage(FileNotFoundError):  # which here means that there is no such bucket
            self._store.put(name, source)

    def download(self, name: str, target: Path) -> None:
        with _reporting_outage(), target.open("wb") as file:
            file.writelines(self._store.get(name).stream())

    def delete(self, names: list[str]) -> None:
        with _reporting_outage(FileNotFoundError):
            self._store.delete(names)


@contextmanager
def _reporting_outage(*also: type[Exception]) -> Iterator[None]:
    outages: tuple[type[Exception], ...] = (BaseError, *also)
    try:
        yield
    except outages as error:
        raise Unavailable("The file store cannot be reached. Try again shortly.") from error
