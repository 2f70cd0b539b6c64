"""HEAD, Allow and Vary as RFC 9110 has them, and the service behind a real nginx."""

import re
import subprocess
from contextlib import contextmanager

import httpx
import pytest

from tests.app.storage.databases import free_port, listens, until
from tests.client import ok, problem, rows_of
from tests.listening import listening, program

ROWS = rows_of(x=range(12), y=[1.5, 2, 4, 3, 6, 5, 8, 7, 9, 12, 10, 11])


@pytest.fixture(scope="module")
def model(client):
    return f"/v1/models/{client.fit(ROWS, family={'kind': 'linear'})['id']}"


def test_head_is_get_without_the_body(client, model):
    for path in ("/health", "/", "/v1/example.csv", model, f"{model}/draws", "/v1/models/none"):
        head, get = client.head(path), client.get(path)

        assert (head.status_code, head.content) == (get.status_code, b"")
        for name in ("content-type", "content-length", "vary"):
            assert head.headers.get(name) == get.headers.get(name)


def test_allow_lists_every_method_of_a_path(client):
    for path, operations in ok(client.get("/openapi.json"))["paths"].items():
        methods = {method.upper() for method in operations}

        response = client.request("TRACE", path)

        problem(response, 405)
        expected = methods | {"HEAD"} if "GET" in methods else methods
        assert set(response.headers["allow"].split(", ")) == expected
    assert client.post("/static/main.js").headers["allow"] == "GET, HEAD"


def test_answers_that_depend_on_accept_say_so(client, model):
    for response in (
        client.get(f"{model}/draws"),
        client.get(f"{model}/plots/relevance"),
        client.post(f"{model}/predictions", json={"rows": ROWS}),
        client.post(f"{model}/effects", json={}),
    ):
        assert (response.status_code, response.headers["vary"]) == (200, "Accept")


@contextmanager
def nginx(folder, upstream):
    """As docs/deployment.md sets it up. By default nginx rewrites Host to the upstream's."""
    port, kinds = free_port(), ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off;"
        f"{''.join(f'{kind}_temp_path {kind};' for kind in kinds)}"
        f"server {{ listen 127.0.0.1:{port}; location /errorbar/ {{ proxy_pass {upstream};"
        "client_max_body_size 256m; proxy_read_timeout 30m; proxy_buffering off; } } }"
    )
    command = program("nginx", "/usr/sbin/nginx", advice="Install it to test a reverse proxy.")
    with subprocess.Popen([command, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            until(lambda: listens(port))
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


@pytest.mark.parametrize("ending", ["/", ""], ids=["prefix stripped", "prefix kept"])
def test_behind_nginx_at_a_sub_path(tmp_path, ending):
    with (
        listening(tmp_path, root_path="/errorbar/") as url,
        nginx(tmp_path, url + ending) as proxy,
        httpx.Client(base_url=proxy, trust_env=False) as http,
    ):
        page = {"Origin": proxy, "Sec-Fetch-Site": "same-origin"}

        stored = http.post("/errorbar/v1/datasets", json={"rows": ROWS}, headers=page)

        assert ok(http.get(stored.headers["location"]))["id"] == ok(stored, 201)["id"]
        links = re.findall(
            r"""["'](/[^"']*\.(?:js|css|json|png))["']""", http.get("/errorbar/docs").text
        )
        assert len(links) >= 3
        for link in (*links, "/errorbar/", "/errorbar/static/main.js"):
            assert http.get(link).status_code == 200, link
        assert ok(http.get("/errorbar/openapi.json"))["servers"] == [{"url": "/errorbar"}]
        assert http.head("/errorbar/health").status_code == 200
        assert http.put("/errorbar/v1/models").headers["allow"] == "GET, HEAD, POST"
        ok(http.get(f"{url}/health"))
        for other in (
            {"Origin": "http://other.example", "Sec-Fetch-Site": "cross-site"},
            {"Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"},
            {"Origin": "http://127.0.0.1:9"},
        ):
            problem(http.post("/errorbar/v1/datasets", json={"rows": ROWS}, headers=other), 403)


def test_a_listed_page_may_post_through_a_proxy_over_plain_http(make_client):
    client = make_client(allowed_hosts="lab.example:8080")

    ok(client.get("/v1/models", headers={"Origin": "http://lab.example:8080"}))
    problem(client.get("/v1/models", headers={"Origin": "http://lab.example:9090"}), 403)
