"""Local servers that answer as SENAITE's and LabKey's sources say they do."""

import json
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit


class Request(NamedTuple):
    path: str
    query: dict
    headers: dict
    body: bytes


class Site:
    """`answer` gives a status, a document and headers, or a function that writes the reply."""

    def __init__(self):
        self.requests = []
        self.before = lambda request: None  # may change the data, or answer in the site's place
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                headers = {name.lower(): value for name, value in self.headers.items()}
                request = Request(unquote(url.path), dict(parse_qsl(url.query)), headers, body)
                site.requests.append(request)
                reply = site.before(request) or site.answer(request)
                reply(self.wfile) if callable(reply) else self.reply(*reply)

            do_POST = do_GET

            def reply(self, status, document, headers=None):
                body = json.dumps(document).encode()
                self.send_response(status)
                for name, value in {"content-length": len(body), **(headers or {})}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self._server.server_port}"

    def answer(self, request):
        return 200, {}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def cut_short(socket):
    socket.write(b'HTTP/1.0 200 OK\r\ncontent-length: 9999\r\n\r\n{"items": [')


class SenaiteSite(Site):
    """Fields with a capital first letter are the object's own, which only `complete=yes` shows."""

    USER, PASSWORD = "importer", "pässword-9f3"

    def __init__(self):
        super().__init__()
        self.url = f"{self.origin}/senaite"
        self.next_origin = self.origin
        self.samples, self.analyses = {}, []
        self._uids = (f"{number:032x}" for number in count(1))

    def sample(self, id, **fields):
        usual = {"uid": next(self._uids), "review_state": "verified", "getSampleTypeTitle": "Water"}
        return self.samples.setdefault(id, usual | {"id": id} | fields)

    def add(self, sample, keyword, result, state="verified", unit="mg/L", **fields):
        self.sample(sample)
        analysis = {
            "uid": next(self._uids),
            "id": keyword,
            "review_state": state,
            "getRequestID": sample,
            "getKeyword": keyword,
            "getResult": result,
            "getUnit": unit,
            "getResultOptions": [],
            "DetectionLimitOperand": "",
            "LowerDetectionLimit": "0.0",
            "UpperDetectionLimit": "1000000000.0",
        }
        self.analyses.append(analysis | fields)
        return self.analyses[-1]

    def retest(self, analysis, leaving="retracted", **fields):
        analysis["review_state"] = leaving
        place = analysis["getRequestID"], analysis["getKeyword"]
        return self.add(*place, "", "unassigned", getRetestOfUID=analysis["uid"], **fields)

    def answer(self, request):
        login = b64encode(f"{self.USER}:{self.PASSWORD}".encode()).decode()
        known = request.headers.get("authorization") == f"Basic {login}"
        resource = request.path.removeprefix("/senaite/@@API/senaite/v1/")
        if resource == "users/current":
            return 200, {"items": [{"authenticated": known}]}
        query = request.query
        items = {
            ("Analysis", "senaite_catalog_analysis"): self.analyses,
            ("AnalysisRequest", "senaite_catalog_sample"): list(self.samples.values()),
        }.get((resource, query.get("catalog")))
        if items is None:
            return 404, "<html>This page does not seem to exist</html>"
        items = [one for one in items if known and query.get("UID", one["uid"]) == one["uid"]]
        start, size = int(query.get("b_start", 0)), int(query.get("limit", 25))
        complete = query.get("complete") == "yes"
        page = [
            {name: value for name, value in one.items() if complete or name[0].islower()}
            for one in items[start : start + size]
        ]
        link = f"{self.next_origin}{request.path}?b_start={start + size}"
        more = start + size < len(items)
        return 200, {"count": len(items), "items": page, "next": link if more else None}


class LabKeySite(Site):
    """One table, `assay.Results`. `fields` gives each column's type, or its whole description."""

    KEY = "labkey-key-77c1"

    def __init__(self):
        super().__init__()
        self.url = f"{self.origin}/labkey/My Project"
        self.fields, self.rows, self.key = {}, [], "RowId"
        self._ids = count(1)

    def add(self, **cells):
        self.rows.append({"RowId": next(self._ids)} | cells)
        return self.rows[-1]

    def answer(self, request):
        query = request.query
        if request.headers.get("apikey") != self.KEY:
            return 401, {"exception": "User does not have permission to perform this operation"}
        assert request.path == "/labkey/My Project/query-getQuery.api"
        assert query["apiVersion"] == "9.1"
        if (query["schemaName"], query["query.queryName"]) != ("assay", "Results"):
            return 404, {"exception": f"Query '{query['query.queryName']}' doesn't exist."}
        asked = query["query.columns"].split(",")
        fields = [{"name": "RowId", "jsonType": "int", "keyField": True}] * bool(self.key) + [
            {"name": name} | (kind if isinstance(kind, dict) else {"jsonType": kind})
            for name, kind in self.fields.items()
            if ("*" if "/" not in name else name) in asked
        ]
        rows = self.rows if query.get("query.sort") == "RowId" else self.rows[::-1]
        for name, value in query.items():
            if name.endswith("~eq"):
                rows = [row for row in rows if row.get(name[6:-3]) == value]
        start, size = int(query.get("query.offset", 0)), int(query["query.maxRows"])
        page = [
            {field["name"]: _cell(row.get(field["name"])) for field in fields}
            for row in rows[start : None if size < 0 else start + size]
        ]
        table = {"fields": fields} | ({"id": self.key} if self.key else {})
        return 200, {"metaData": table, "rows": page, "rowCount": len(rows), "formatVersion": 9.1}


def _cell(value):
    return value if isinstance(value, dict) else {"value": value}
