"""What a second upload of a table's values does: it mends them, and teaches their spellings."""

import pytest
from sqlalchemy import delete, update

from app.storage.schema import blobs
from tests.client import codes, ok, problem

LINEAR = {"target": "y", "family": {"kind": "linear"}}


def table(missing):
    x = [missing if k in (3, 8) else k for k in range(20)]
    kiln = [missing if k == 5 else "AB"[k % 2] for k in range(20)]
    y = [missing if k == 7 else 2 * k + k % 3 for k in range(20)]
    return "x,kiln,y\n" + "".join(f"{a},{b},{c}\n" for a, b, c in zip(x, kiln, y, strict=True))


def fit(client, dataset, **fields):
    return ok(
        client.post("/v1/models?wait=60", json=LINEAR | {"dataset_id": dataset["id"]} | fields)
    )


def test_a_model_reads_the_missing_codes_of_every_upload_of_its_table(make_client):
    client, replica = make_client(), make_client()
    dataset = ok(client.post("/v1/datasets", content=table("")), 201)
    earlier, unknown = fit(client, dataset), dict.fromkeys(("x", "kiln", "y"))
    expected = replica.predict(earlier, [unknown])
    assert replica.predict(earlier, [unknown | {"x": -999}])[0]["mean"] < -1000

    for code in ("-999", "void"):
        again = ok(client.post(f"/v1/datasets?missing={code}", content=table(code)))
        assert again["id"] == dataset["id"]

    for code in (-999, "-999.0", "void"):
        row = dict.fromkeys(unknown, code) | {"kiln": "void"}
        assert replica.predict(earlier, [row]) == expected
        assert client.predict(fit(client, dataset, seed=1), [row]) == expected
    coded = ok(client.post("/v1/datasets", content="x,kiln,y\n-999,void,-999\n1,A,2\n"), 201)
    assert ok(replica.ask(earlier, "predictions", dataset_id=coded["id"]))["predictions"][0][
        "mean"
    ] == pytest.approx(expected[0]["mean"])


def flip_a_value(connection, mine):
    data = bytearray(connection.scalar(blobs.select().with_only_columns(blobs.c.data).where(mine)))
    data[data.index(b"kiln")] ^= 1
    connection.execute(update(blobs).where(mine).values(data=bytes(data)))


@pytest.mark.parametrize(
    "damage",
    [
        flip_a_value,
        lambda connection, mine: connection.execute(update(blobs).where(mine).values(data=b"PK")),
        lambda connection, mine: connection.execute(delete(blobs).where(mine)),
    ],
    ids=["changed", "cut short", "gone"],
)
def test_damage_is_named_and_an_upload_mends_a_table(make_client, damage):
    client = make_client()
    dataset = ok(client.post("/v1/datasets", content=table("")), 201)
    model = fit(client, dataset)
    with client.app.state.context.store.database.write() as connection:
        for owner in (dataset["id"], model["job_id"]):
            damage(connection, blobs.c.owner == owner)

    refusal = client.post("/v1/models", json=LINEAR | {"dataset_id": dataset["id"], "seed": 1})

    assert "table is damaged" in problem(refusal, 409)["detail"]
    assert "model is damaged" in problem(client.ask(model, "predictions", rows=[]), 409)["detail"]
    assert "table_mended" in codes(ok(client.post("/v1/datasets", content=table(""))))
    assert "table_mended" not in codes(ok(client.post("/v1/datasets", content=table(""))))
    assert fit(client, dataset, seed=1)["status"] == "succeeded"
