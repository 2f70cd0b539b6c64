"""The same job through a client that is generated from the OpenAPI document.

In an environment of its own, since the generator pins httpx:

    pip install openapi-python-client
    openapi-python-client generate --path openapi/openapi.json --meta none
    PYTHONPATH=. python examples/generated_client.py
"""

import io
import json
import os

from errorbar_client import AuthenticatedClient
from errorbar_client.api.datasets import create_dataset, get_example_table
from errorbar_client.api.models import create_model, get_model
from errorbar_client.api.predictions import predict
from errorbar_client.models import ModelRequest, PredictionRequest
from errorbar_client.types import File

client = AuthenticatedClient(
    os.environ.get("ERRORBAR_URL", "http://127.0.0.1:8000"),
    token=os.environ.get("ERRORBAR_API_KEY", "none"),
)

table = get_example_table.sync(client=client)
dataset = create_dataset.sync(client=client, body=File(io.BytesIO(table.encode())))

model = create_model.sync(client=client, body=ModelRequest("strength", dataset_id=dataset.id))
while model.status in ("queued", "running"):
    model = get_model.sync(model.id, client=client, wait=60)

request = PredictionRequest.from_dict({"rows": [{"temperature": 1100, "hours": 8, "kiln": "B"}]})
answer = predict.sync(model.id, client=client, body=request)
print(json.dumps(answer.predictions[0].to_dict(), indent=2))
