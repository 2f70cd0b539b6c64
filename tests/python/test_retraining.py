"""Names, added rows, comparisons on rows and exported files, from Python."""

import pickle

import pytest

from errorbar import NotFoundError, Regressor


def test_a_model_is_retrained_compared_named_and_rolled_back(api, frame, tmp_path):
    first = api.upload(frame[:15], "week 1")
    both = first.add_rows(frame[15:30])
    old, new = (api.fit(table, "y", family="linear") for table in (first, both))

    ranked = api.compare([old, new], frame[30:])
    api.set_name("python", old)
    with pytest.raises(ValueError, match="no other model"):
        api.roll_back("python")
    api.set_name("python", new)

    assert both == api.upload(frame[:30]) == first.add_rows(api.upload(frame[15:30]))
    assert both.rows(offset=28) == frame[28:30].to_dict("records")
    assert set(ranked["model_id"]) == {old.id, new.id}
    assert (api.model("python"), new.refresh().names) == (new, ["python"])
    assert api.models(q="python") == api.models(dataset_id=both.id) == [new]
    assert api.roll_back("python")["model_id"] == old.id
    assert api.name("python") in api.names()
    api.delete_name("python")
    with pytest.raises(NotFoundError):
        api.model("python")
    new.export(tmp_path / "new.errorbar")
    assert api.import_model(tmp_path / "new.errorbar") == new


def test_a_pickled_estimator_does_not_hold_its_rows(api, frame):
    X, y = frame[["x"]], frame["y"]

    pickled = pickle.dumps(Regressor("linear", client=api).fit(X, y))

    assert not any(value.tobytes() in pickled for value in y.to_numpy())
