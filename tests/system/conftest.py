import pytest

from tests.app.storage.databases import postgres
from tests.client import ok
from tests.system.programs import chain

__all__ = ["postgres"]


@pytest.fixture(scope="session")
def unbroken(client):
    """The draws of `chain()` from one undisturbed worker, in this process."""
    model = ok(client.post("/v1/models?wait=300", json=chain()))
    return client.read(model, "draws")["draws"]
