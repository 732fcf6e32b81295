"""Generated requests, valid and not, against every operation in the OpenAPI document."""

import os

import numpy as np
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.servers import KEY, Labkin, ok

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
EXAMPLES = int(os.environ.get("LABKIN_TEST_EXAMPLES", 20))
TABLE = {
    "values": np.random.default_rng(0).random((30, 4)).tolist(),
    "metadata": [{"group": n % 2} for n in range(30)],
}


@pytest.fixture(scope="module")
def target(tmp_path_factory, backing):
    """Without a worker, so that no generated webhook is ever called."""
    with Labkin(tmp_path_factory.mktemp("target"), "--no-worker", **backing()) as server:
        yield server


def test_no_request_gets_a_5xx_or_a_reply_outside_its_schema(target, subtests):
    schema = schemathesis.openapi.from_dict(ok(target.http.get("/openapi.json")))
    for operation in (result.ok() for result in schema.get_all_operations()):
        target.http.post("/datasets?name=serum", json=TABLE)  # again, if it has been deleted
        with subtests.test(operation.label):
            exercise(operation, target)


def exercise(operation, server):
    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of(operation.as_strategy(mode) for mode in GenerationMode), st.booleans())
    def check(case, at_random):
        for part in case.path_parameters, case.query, case.body:
            if isinstance(part, dict):
                aim(part, at_random)
        case.call_and_validate(server.url, headers={"X-API-Key": KEY}, checks=CHECKS)

    check()


def aim(parameters, at_random):
    """Never wait, and mostly name the dataset that exists: or nearly all would end at a 404."""
    for name in parameters.keys() & {"wait", "min_version"}:
        parameters[name] = 0
    if not at_random:
        parameters.update(dict.fromkeys(parameters.keys() & {"name", "dataset"}, "serum"))
