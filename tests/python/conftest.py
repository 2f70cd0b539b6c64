"""The Python client, against one service on a port. Its default address is never the real one."""

import socket

import numpy as np
import pandas as pd
import pytest

from errorbar import Client
from tests.listening import listening


@pytest.fixture(autouse=True)
def _nothing_at_the_default_address():
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        patch.setenv("ERRORBAR_PORT", str(closed.getsockname()[1]))
        yield


@pytest.fixture(scope="session")
def url(tmp_path_factory):
    with listening(tmp_path_factory.mktemp("service"), api_keys="secret") as url:
        yield url


@pytest.fixture(scope="session")
def api(url):
    return Client(url, "secret")


@pytest.fixture(scope="session")
def frame():
    """y = 1 + 2x + 3 where the kiln is B, with noise of 0.3."""
    rng = np.random.default_rng(0)
    x, kiln = rng.uniform(-2, 2, 40), np.resize(["A", "B"], 40)
    y = 1 + 2 * x + 3 * (kiln == "B") + 0.3 * rng.normal(size=40)
    return pd.DataFrame({"x": x, "kiln": kiln, "y": y}, index=range(100, 140))


@pytest.fixture(scope="session")
def model(api, frame):
    return api.fit(frame, "y", family="linear", noise="gaussian")
