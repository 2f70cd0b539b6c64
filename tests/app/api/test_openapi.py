import copy
import json
import re

import pytest

from openapi.compatibility import breaking_changes
from openapi.generate import CURRENT, RELEASED
from tests.client import ok


@pytest.fixture(scope="module")
def document(client):
    return ok(client.get("/openapi.json"))


def test_the_committed_document_is_the_served_one(document):
    assert json.loads(CURRENT.read_bytes()) == document, "Run: python -m openapi.generate"


def test_nothing_that_was_released_is_broken(document):
    assert breaking_changes(json.loads(RELEASED.read_bytes()), document) == []


def test_every_operation_has_a_description_and_a_readable_id(document):
    operations = [o for methods in document["paths"].values() for o in methods.values()]
    names = [operation["operationId"] for operation in operations]

    assert all(operation["description"] for operation in operations)
    assert all(re.fullmatch(r"[a-z]+(_[a-z]+){0,2}", name) for name in names)
    assert len(set(names)) == len(names)


def test_the_docs_page_loads_only_from_the_service(client):
    links = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)

    assert len(links) >= 2
    assert all(link.startswith("/static") and client.get(link).is_success for link in links)


def test_the_examples_run_as_they_stand(client, document):
    def content(path):
        return document["paths"][path]["post"]["requestBody"]["content"]["application/json"]

    def run(path, **ids):
        response = client.post(path.format(**ids), json=content(path)["schema"]["examples"][0])
        assert response.is_success, response.text
        return response.json()

    examples = content("/v1/models")["examples"].values()
    model, *others = (ok(client.post("/v1/models?wait=120", json=e["value"])) for e in examples)

    assert {fitted["status"] for fitted in (model, *others)} == {"succeeded"}
    assert run("/v1/datasets")["row_count"] == 10
    assert (
        run("/v1/models/{model_id}/predictions", model_id=model["id"])["predictions"][0]["sd"] > 0
    )
    assert run("/v1/models/{model_id}/evaluations", model_id=model["id"])["row_count"] == 10


def changed(document, path, value):
    """A copy with one value set, or removed if it is None."""
    node = result = copy.deepcopy(document)
    *parents, last = path.replace("#", "components schemas ").split()
    for key in parents:
        node = node[int(key) if isinstance(node, list) else key]
    if value is None:
        del node[int(last) if isinstance(node, list) else last]
    else:
        node[last] = value
    return result


@pytest.mark.parametrize(
    ("path", "value", "breaks"),
    [
        ("paths /v1/jobs", None, True),
        ("paths /v1/jobs get operationId", "jobs", True),
        ("paths /v1/jobs get parameters 0", None, True),
        ("paths /v1/models post responses 202", None, True),
        ("paths /v1/datasets post requestBody content text/csv", None, True),
        ("#ModelRequest properties seed", None, True),
        ("#ModelRequest properties seed default", 1, True),
        ("#ModelRequest properties family oneOf 1", None, True),
        ("#ModelRequest required", ["target", "seed"], True),
        ("#PolynomialFamily properties degree maximum", 5, True),
        ("#NetworkFamily properties activation enum", ["tanh"], True),
        ("#Job properties attempts type", "string", True),
        ("#Job required", ["id"], True),
        ("#NumberPrediction properties sd", None, True),
        ("#Job properties status enum", ["queued", "paused"], True),
        ("#Job properties worker", {"type": "string"}, False),
        ("#ModelRequest properties label", {"type": "string"}, False),
        ("#PolynomialFamily properties degree maximum", 500, False),
        ("#NetworkFamily properties activation enum", ["tanh", "relu", "sigmoid", "elu"], False),
    ],
)
def test_a_change_is_found_to_break_clients_or_not(document, path, value, breaks):
    assert bool(breaking_changes(document, changed(document, path, value))) is breaks
