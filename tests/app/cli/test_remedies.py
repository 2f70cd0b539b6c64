"""The command line and the Python client each word a remedy in their own terms."""

import pickle
import shlex

import pytest
from typer.main import get_command

from app.cli.main import cli
from app.cli.remedies import MODEL_FLAGS, QUESTION_FLAGS, in_flags
from core.values import ASK, Action, Note, Remedy
from errorbar import ErrorbarWarning, FitError, InvalidError
from errorbar._remedies import in_keywords, worded

WORDINGS = [
    (("reading", "skip", 2), "run it with --skip 2", "read the table with `skip=2`"),
    (("reading", "header", False), "run it with --no-header", "read the table with `header=False`"),
    (
        ("reading", "missing", ["-999", "n a"], "add"),
        "run it with --missing -999 --missing 'n a'",
        "read the table with '-999', 'n a' in `missing`",
    ),
    (("model", "group", "site"), "fit with --group site", "fit with `group='site'`"),
    (("model", "inference.method", "hmc"), "fit with --method hmc", "fit with `inference='hmc'`"),
    (("model", "time", None), "fit without --time", "fit without `time`"),
    (("model", "noise.sd", ASK), "fit with --noise-sd", "fit with `noise['sd'] = ...`"),
    (
        ("model", "features", ["y"], "remove"),
        "fit without --feature y",
        "take 'y' out of `features`",
    ),
    (
        ("model", "inference.warmup", 500),
        """fit with --spec '{"inference": {"warmup": 500}}'""",
        "fit with `inference['warmup'] = 500`",
    ),
    (("question", "from", ASK), "run it with --from", "ask with `from_=...`"),
    (
        ("question", "bounds.on", {"lower": 0, "upper": 1}),
        "run it with --bound on=0..1",
        "ask with `bounds['on'] = {'lower': 0, 'upper': 1}`",
    ),
]


def notice(step, field, value, change="set"):
    remedy = Remedy(step, field, value, "to mend it", change)
    return Note("odd", "It is odd.", {"count": 2}, (remedy,)).to_json()


@pytest.mark.parametrize(("remedy", "flags", "keywords"), WORDINGS)
def test_a_remedy_is_worded_as_flags_and_as_keywords(remedy, flags, keywords):
    assert worded(notice(*remedy), in_flags) == f"It is odd. To mend it, {flags}."
    assert worded(notice(*remedy), in_keywords) == f"It is odd. To mend it, {keywords}."


def test_alternatives_that_open_alike_do_so_once():
    methods = [Remedy("model", "inference.method", name, "to go on") for name in ("map", "hmc")]
    ends = [Remedy("question", end, ASK, "to widen it") for end in ("lower", "upper")]
    said = Note("odd", "Odd.", {}, (*methods, Remedy("model", "time", None, "to go on"), *ends))

    assert said.message == (
        'Odd. To go on, set `inference.method` to "map" or "hmc", or leave out `time`. '
        "To widen it, set `lower` or `upper`."
    )
    assert worded(said.to_json(), in_flags) == (
        "Odd. To go on, fit with --method map or --method hmc, or fit without --time. "
        "To widen it, run it with --lower or --upper."
    )
    assert worded(said.to_json()).endswith("ask with `lower=...` or `upper=...`.")


def test_the_flags_that_remedies_name_exist():
    commands = get_command(cli).commands
    flags = {name: {f for p in each.params for f in p.opts} for name, each in commands.items()}

    assert set(MODEL_FLAGS.values()) <= flags["fit"]
    assert set(QUESTION_FLAGS.values()) <= flags["predict"] | flags["invert"] | flags["optimize"]


def test_a_columns_name_stays_one_word_of_a_command():
    name = "it's $(a) `b`"

    (remedy,) = notice("model", "group", name)["remedies"]

    assert shlex.split(in_flags(remedy))[-2:] == ["--group", name]


def test_what_a_client_does_not_know_is_worded_as_the_service_did():
    unknown = Note("odd", "It is odd.", {}, (Action("new", "do that", "to mend it"),)).to_json()

    assert worded(unknown) == worded(unknown, in_flags) == unknown["message"]
    assert worded({"code": "odd", "message": "Pass `skip=2`."}) == "Pass `skip=2`."


def test_errors_and_warnings_hold_what_the_service_said():
    said = notice("model", "group", "site")
    raised = (
        ErrorbarWarning("odd", said["message"], said),
        InvalidError(said | {"status": 422, "detail": said["message"]}),
        FitError({"error": said["message"], "failure": said}),
    )

    for each in pickle.loads(pickle.dumps(raised)):
        assert (each.code, each.statement, each.facts) == ("odd", "It is odd.", {"count": 2})
        assert each.remedies == said["remedies"]
        assert str(each).endswith("fit with `group='site'`.")
    assert raised[0].message == raised[1].detail == said["message"]
