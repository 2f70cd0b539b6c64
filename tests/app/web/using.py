"""What a person does on the page, and the tables and models that she finds there."""

import httpx
import numpy as np
from playwright.sync_api import expect


def csv_of(columns, separator=","):
    lines = [columns, *zip(*columns.values(), strict=True)]
    return "".join(separator.join(map(str, line)) + "\n" for line in lines)


def line(seed, rows=30):
    """`y` follows `x` alone. Each seed gives other values, and so a table that is not yet known."""
    x, other, noise = np.random.default_rng(seed).normal(size=(3, rows)).round(2)
    return {"x": x, "other": other, "y": (3 * x + noise).round(2)}


def stored(site, name, columns):
    reply = httpx.post(f"{site}/v1/datasets", params={"name": name}, content=csv_of(columns))
    return reply.raise_for_status().json()["id"]


def fitted(site, dataset_id, **fields):
    plain = {"target": "y", "family": {"kind": "linear"}, "noise": {"kind": "gaussian"}}
    request = {"dataset_id": dataset_id} | plain | fields
    model = httpx.post(f"{site}/v1/models", json=request, timeout=60).raise_for_status().json()
    assert model["status"] == "succeeded"
    return model["id"]


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def choose_file(page, path, button="Choose a file"):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(path)


def upload(page, path, text=None):
    """From the first view to the table's."""
    if text is not None:
        path.write_text(text)
    choose_file(page, path)
    expect(page.get_by_role("heading", name="How it was read")).to_be_visible()


def role(page, column):
    return page.get_by_label(f"Use {column} as", exact=True)


def roles(page):
    """Each column's role, once the service has answered."""
    expect(page.locator("form[aria-busy=false]")).to_be_visible()
    pairs = "all => all.map((picker) => [picker.dataset.column, picker.value])"
    return dict(page.locator("[data-column]").evaluate_all(pairs))


def fit(page):
    """Press the button, and return the model whose page comes."""
    # Plots are slow to draw, and have tests of their own.
    page.route("**/plots/*", lambda route: route.abort())
    press(page, "Fit a model")
    return model_on(page)


def model_on(page):
    expect(page.get_by_role("heading", level=1)).to_contain_text("Predicting")
    return page.request.get("/v1/" + page.url.partition("#/")[2].partition("?")[0]).json()
