import re

import pytest

from tests.servers import refused


@pytest.fixture
def visitor(server):
    with server.client(None) as client:
        yield client


def test_the_page_and_all_that_it_loads_need_no_key(visitor):
    waiting = set(re.findall(r'"static/([^"]+)"', visitor.get("/").text))
    served = set()
    while waiting:
        response = visitor.get(f"/static/{(name := waiting.pop())}")
        assert response.status_code == 200, name
        served.add(name)
        waiting |= set(re.findall(r'^import .* "\./(.+)";$', response.text, re.MULTILINE)) - served
    assert {"plotly.min.js", "theme.css", "report.js"} <= served


def test_the_policy_allows_no_inline_code_and_no_other_host(visitor):
    policy = visitor.get("/").headers["content-security-policy"]
    assert {"default-src 'none'", "script-src 'self'", "connect-src 'self'"} <= {
        *policy.split("; ")
    }
    assert "unsafe-inline" not in policy


def test_an_unchanged_file_is_not_sent_again(visitor):
    tag = visitor.get("/static/main.js").headers["etag"]
    assert visitor.get("/static/main.js", headers={"If-None-Match": tag}).status_code == 304


@pytest.mark.parametrize("name", ["nothing.js", "%2e%2e", "..%2fsettings.py", "%00"])
def test_nothing_else_is_served(visitor, name):
    refused(visitor.get(f"/static/{name}"), 404)
