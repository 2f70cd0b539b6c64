"""A test client with the steps that most tests of the service take."""

import numpy as np
from starlette.testclient import TestClient


def rows_of(**columns):
    """JSON rows from columns of equal length."""
    lists = [np.asarray(values).tolist() for values in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def problem(response, status=422):
    """The body of a refusal, checked for the shape that every one has."""
    body = ok(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert body["status"] == status
    assert body["type"]
    assert body["title"]
    assert body["detail"]
    return body


def codes(body):
    return {warning["code"] for warning in body["warnings"]}


class Client(TestClient):
    def submit(self, rows, target="y", wait=120, **fields):
        return self.post(f"/v1/models?wait={wait}", json={"rows": rows, "target": target, **fields})

    def fit(self, rows, target="y", **fields):
        """A model that has succeeded."""
        model = ok(self.submit(rows, target, **fields))
        assert model["status"] == "succeeded", model["error"]
        return model

    def ask(self, model, route, **body):
        """POST to a route of a model, such as `predictions`."""
        return self.post(f"/v1/models/{model['id']}/{route}", json=body)

    def read(self, model, route, **options):
        """GET a route of a model, such as `posterior`."""
        return ok(self.get(f"/v1/models/{model['id']}/{route}", params=options))

    def predict(self, model, rows, **fields):
        return ok(self.ask(model, "predictions", rows=rows, **fields))["predictions"]
