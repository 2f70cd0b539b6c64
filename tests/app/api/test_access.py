import logging

import pytest

from tests.client import ok, problem

KEYS = "first-key,second-key"


def test_every_route_but_the_public_ones_needs_a_key(make_client):
    client = make_client(api_keys=KEYS)
    paths = ok(client.get("/openapi.json"))["paths"]

    for path in paths.keys() - {"/health", "/ready"}:
        for method in paths[path]:
            response = client.request(method, path)
            problem(response, 401)
            assert response.headers["www-authenticate"] == "Bearer"
    for path in ("/health", "/ready", "/docs", "/static-offline-docs/swagger-ui.css"):
        assert client.get(path).status_code == 200


def test_only_a_whole_key_is_taken_and_none_is_repeated(make_client, caplog):
    client = make_client(api_keys=KEYS)
    caplog.set_level(logging.DEBUG, "errorbar")

    for header in ("Bearer first-key", "bearer second-key"):
        ok(client.get("/v1/models", headers={"Authorization": header}))
    for header in ("Bearer first-ke", "Bearer first-keys", "Bearer ", "Basic first-key", KEYS):
        response = client.get("/v1/models?key=first-key", headers={"Authorization": header})
        assert "first-ke" not in str(problem(response, 401))
    ours = [vars(record) for record in caplog.records if record.name.startswith("errorbar")]
    assert ours
    assert "first-ke" not in str(ours)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "localhost.rebound.example"},
        {"Host": "[broken"},
    ],
    ids=str,
)
def test_without_keys_other_sites_can_neither_read_nor_start_anything(client, headers):
    before = ok(client.get("/v1/datasets"))

    problem(client.get("/v1/models", headers=headers), 403)
    response = client.post("/v1/datasets", content="only,here\n1,2\n", headers=headers)

    problem(response, 403)
    assert "access-control-allow-origin" not in response.headers
    assert ok(client.get("/v1/datasets")) == before


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1:8000", "[::1]:8000", "LOCALHOST"])
def test_without_keys_our_own_page_is_served(client, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}

    assert "items" in ok(client.get("/v1/models", headers=headers))


def test_a_host_name_can_be_allowed(make_client):
    client = make_client(allowed_hosts="lab.example")

    ok(client.get("/v1/models", headers={"Host": "lab.example:8000"}))
    refusal = problem(client.get("/v1/models", headers={"Host": "other.example"}), 403)

    assert "ERRORBAR_ALLOWED_HOSTS" in refusal["detail"]


def test_with_a_key_any_host_name_will_do(make_client):
    headers = {"Host": "lab.example", "Authorization": "Bearer first-key"}

    assert "items" in ok(make_client(api_keys=KEYS).get("/v1/models", headers=headers))
