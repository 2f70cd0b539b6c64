"""`?theme=dark`, judged by the pixels."""

import io

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from app.plots.dark import PAPER
from tests.assortment import LINEAR, MIXED, assorted

PLOTS = [
    ("line", "fit"),
    ("line", "posterior"),
    ("two classes", "fit"),
    ("three classes", "fit"),
    ("hypotheses", "posterior"),
]
QUESTIONS = {
    "effects": {},
    "explanations": {"rows": [{"a": 1, "size": 2}]},
    "inversions": {"feature": "a", "readings": [0.5], "row": {"size": 2}},
    "optima": {},
}


def pixels(response):
    assert response.status_code == 200, response.text
    return imread(io.BytesIO(response.content))[..., :3]


def check(draw):
    light, dark = (pixels(draw(format="png", width=320, theme=each)) for each in ("light", "dark"))
    assert dark[0, 0] == pytest.approx(to_rgb(PAPER), abs=0.01)
    # No paper is left white, and no ink is lost on the dark.
    assert (dark.min(axis=-1) > 0.95).mean() == 0
    assert dark[light.min(axis=-1) > 0.99].mean() < 0.2
    assert np.quantile(dark[light.max(axis=-1) < 0.25].max(axis=-1), 0.05) > 0.5


@pytest.mark.parametrize(("name", "kind"), PLOTS)
def test_a_plot_of_a_model(client, name, kind):
    path = f"/v1/models/{assorted(client, name)['id']}/plots/{kind}"
    check(lambda **options: client.get(path, params=options))


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_picture_of_an_answer(client, question):
    model_id = client.fit(MIXED, **LINEAR, features=["a", "size"])["id"]
    path, body = f"/v1/models/{model_id}/{question}", QUESTIONS[question]
    if question == "optima":
        path, body = "/v1/optima", {"objective": {"model_id": model_id, "goal": "maximize"}}
    check(lambda **options: client.post(path, params=options, json=body))


def test_a_dark_plot_leaves_the_next_as_it_was(client):
    path = f"/v1/models/{assorted(client, 'two classes')['id']}/plots/fit"
    before = client.get(path).content
    assert client.get(path, params={"theme": "dark"}).content != before
    assert client.get(path).content == before
