"""Upload a table, fit a model and predict, with httpx. Start `errorbar serve` first."""

import json
import os
import sys

import httpx


def check(response: httpx.Response) -> None:
    if response.is_error:
        sys.exit(response.read().decode())


key = os.environ.get("ERRORBAR_API_KEY")
api = httpx.Client(
    base_url=os.environ.get("ERRORBAR_URL", "http://127.0.0.1:8000") + "/v1",
    headers={"Authorization": f"Bearer {key}"} if key else {},
    timeout=90,
    event_hooks={"response": [check]},
)

# For a table of your own: Path("FILE").read_bytes()
table = api.get("/example.csv").content
dataset = api.post("/datasets", content=table).json()

model = api.post("/models", json={"dataset_id": dataset["id"], "target": "strength"}).json()
while model["status"] in ("queued", "running"):
    model = api.get(f"/models/{model['id']}", params={"wait": 60}).json()

rows = [{"temperature": 1100, "hours": 8, "kiln": "B"}]
answer = api.post(f"/models/{model['id']}/predictions", json={"rows": rows}).json()
print(json.dumps(answer["predictions"][0], indent=2))
