"""Uploads that a test sends piece by piece."""

from http.client import HTTPConnection

from tests.servers import KEY


def begun(server, name, length, first_part):
    """A connection that has announced an upload of `length` bytes, and sent `first_part`."""
    connection = HTTPConnection("127.0.0.1", server.port, timeout=60)
    headers = {"X-API-Key": KEY, "Content-Length": str(length)}
    connection.request("POST", f"/datasets?name={name}", first_part, headers)
    return connection
