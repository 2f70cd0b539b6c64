"""Every client can word a message in its own terms, and a remedy does what it says."""

import ast
import copy
import json
import re
from pathlib import Path

import numpy as np
import pytest

from app.schemas.base import Notice
from app.schemas.models import Diagnostics
from core.values import ASK, Action, Note, Remedy
from tests.assortment import LINEAR, MIXED
from tests.client import ok, problem, rows_of

ROOT = Path(__file__).parents[3]
API_TERMS = re.compile(r"""`\w[^`]*`|/v1/|\s--[a-z]|"\w+": """)
# Their texts are for a shell, or are the wording of remedies itself.
NO_STATEMENTS = ("app/cli/", "app/reports/commands.py", "app/api/openapi.py", "core/values.py")
# Inside these, a text is an instruction, the API's own documentation, a pattern, or why the
# command cannot start the service.
API_CALLS = {"Action", "Field", "Query", "Path", "Body", "compile", "sub", "UnusableStoreError"}


@pytest.fixture(scope="module")
def sources():
    paths = [path for folder in ("app", "core") for path in (ROOT / folder).rglob("*.py")]
    return {path.relative_to(ROOT).as_posix(): ast.parse(path.read_text()) for path in paths}


def called(node):
    function = getattr(node, "func", None)
    return getattr(function, "id", None) or getattr(function, "attr", None)


def texts(node):
    """The strings in some code that could end up in a statement."""
    docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    described = isinstance(node, ast.keyword) and node.arg in ("description", "responses")
    instruction = isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "instruction"
    if docstring or described or instruction or called(node) in API_CALLS:
        return
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "x" for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    for child in ast.iter_child_nodes(node):
        yield from texts(child)


def with_api_terms(tree):
    return [text for text in texts(tree) if len(text.split()) > 2 and API_TERMS.search(text)]


def test_no_statement_in_the_tree_names_a_field_route_or_flag(sources):
    found = {name: with_api_terms(tree) for name, tree in sources.items()}

    assert {n: f for n, f in found.items() if f and not n.startswith(NO_STATEMENTS)} == {}


@pytest.mark.parametrize(
    "code",
    [
        'Note("a", f"It has {n} rows. Pass `skip={n}`.")',
        'raise NotFoundError("GET /v1/models lists them.")',
        """refuse("/a", 'Set "task": "regression".')""",
    ],
)
def test_that_search_finds_such_a_statement(code):
    assert with_api_terms(ast.parse(code))


@pytest.fixture(scope="module")
def fields(client):
    """By step, the dotted fields that the API's document gives a request."""
    document = ok(client.get("/openapi.json"))
    schemas = document["components"]["schemas"]

    def dotted(schema):
        schema = schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
        for form in schema.get("anyOf") or schema.get("oneOf") or ():
            yield from dotted(form)
        for name, inner in schema.get("properties", {}).items():
            yield from (name, *(f"{name}.{each}" for each in dotted(inner)))

    found = {"reading": set(), "model": set(), "question": set()}
    for path, operations in document["paths"].items():
        step = {"/v1/datasets": "reading", "/v1/models": "model"}.get(path, "question")
        for operation in operations.values():
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
            found[step] |= {each["name"] for each in operation.get("parameters", ())}
            found[step] |= set(dotted(body.get("schema", {})))
    return found


def test_every_remedy_in_the_tree_names_a_field_of_its_request(sources, fields):
    calls = (node for tree in sources.values() for node in ast.walk(tree))
    named = {
        (node.args[0].value, node.args[1].value)
        for node in calls
        if called(node) == "Remedy" and all(isinstance(a, ast.Constant) for a in node.args[:2])
    }

    assert len(named) > 30
    assert {(step, field) for step, field in named if field not in fields[step]} == set()


def applied(request, remedy):
    """As a client would: a new kind or method replaces its whole object."""
    request = node = copy.deepcopy(request)
    *parents, name = remedy["field"].split(".")
    for parent in parents:
        node[parent] = {} if name in ("kind", "method") else node.get(parent, {})
        node = node[parent]
    value, before = remedy["value"], node.pop(name, [])
    if remedy["change"] != "set":
        value = before + value if remedy["change"] == "add" else sorted(set(before) - set(value))
    return request if value is None else (node.update({name: value}) or request)


_rng = np.random.default_rng(5)
_x, _z, _noise = _rng.normal(size=(3, 48))
_site = np.repeat(np.arange(8), 6)
_LINE = {"family": {"kind": "linear"}}
_MAP = {"inference": {"method": "map"}}
_PLAIN = rows_of(x=_x, se=np.full(48, 0.3), y=_x + 0.3 * _noise)
TROUBLES = {
    "possible_groups": (rows_of(x=_x, site=_site, y=_x + _z[_site] + 0.1 * _noise), LINEAR),
    "possible_time_order": (rows_of(day=range(48), y=np.sin(np.arange(48) / 3)), LINEAR),
    "possible_classes": (rows_of(x=_x, y=np.digitize(_x + _noise, [-1, 1]) + 1), _LINE),
    "impossible_values": (rows_of(x=_x, y=np.exp(_x + 0.3 * _noise)), LINEAR),
    "target_leak": (rows_of(x=_x, z=_z, copy=2 * _noise, y=_noise), LINEAR),
    "point_estimate": (_PLAIN, LINEAR | _MAP),
    "errors_have_shape": (rows_of(x=_x, y=_x + 2 * np.abs(_x) + 0.05 * _noise), LINEAR),
    "name_matched": (_PLAIN, {"family": {"kind": "curve", "formula": "X + b*se"}}),
    "unusable_feature": (_PLAIN, LINEAR | {"features": ["x", "y"]}),
    "unusable_group": (_PLAIN, LINEAR | {"group": "x"}),
    "unusable_time": (_PLAIN, LINEAR | {"time": "se"}),
    "outside_outcome": (_PLAIN, LINEAR | {"outcome": {"kind": "count"}}),
    "conflicting_choices": (_PLAIN, LINEAR | {"inference": {"method": "exact"}}),
    "collinear": (rows_of(x=_x, twice=2 * _x, y=_z), LINEAR | {"prior": {"kind": "flat"}}),
}


def told(client, request):
    reply = client.post("/v1/models?wait=120", json=request).json()
    if "detail" in reply:
        return [reply], False
    findings = (reply["diagnostics"] or {}).get("findings", [])
    notices = [*reply["warnings"], *findings, *[reply["failure"]] * bool(reply["failure"])]
    return notices, reply["status"] == "succeeded"


@pytest.mark.parametrize("code", TROUBLES)
def test_each_ready_remedy_settles_its_message(client, fields, code):
    rows, choices = TROUBLES[code]
    request = {"rows": rows, "target": "y", "effort": "quick"} | choices
    notices, _ = told(client, request)
    notice = next(each for each in notices if each["code"] == code)
    ready = [remedy for remedy in notice["remedies"] if "value" in remedy]

    assert not API_TERMS.search(notice["statement"])
    assert ready
    for remedy in ready:
        after, succeeded = told(client, applied(request, remedy))
        assert f"`{remedy['field']}`" in (notice.get("message") or notice["detail"])
        assert succeeded, after
        assert notice["statement"] not in [each["statement"] for each in after]


@pytest.mark.parametrize(
    ("y", "kinds"),
    [
        (np.linspace(0.004, 0.995, 48) + 0.004 * np.sin(np.arange(48) ** 2), ["bounded"]),
        (np.round(np.linspace(3, 90, 48) + 2 * np.sin(np.arange(48) ** 2)), ["count"]),
    ],
    ids=["absorbance", "whole rates"],
)
def test_a_range_that_the_rows_only_suggest_is_offered_beside_none(client, y, kinds):
    model = client.fit(rows_of(x=np.arange(48) + 3 * _noise, y=y), **LINEAR)

    (notice,) = (each for each in model["warnings"] if each["code"] == "impossible_values")
    values = [remedy["value"] for remedy in notice["remedies"]]
    assert [v["kind"] if isinstance(v, dict) else v for v in values] == ["positive", *kinds, "real"]
    assert len({remedy["purpose"] for remedy in notice["remedies"]}) == 3


@pytest.mark.parametrize("transform", ["log", "auto"])
def test_a_transform_that_was_asked_for_is_not_offered_for_removal(client, transform):
    rows, _ = TROUBLES["impossible_values"]
    model = client.fit(rows, **LINEAR, outcome={"kind": "positive", "transform": transform})

    for answer in (
        client.read(model, "posterior"),
        client.read(model, "draws", count=2),
        ok(client.ask(model, "expectations", formula="x")),
    ):
        (notice,) = (each for each in answer["warnings"] if each["code"] == "transformed_scale")
        assert "`effects`" in notice["message"]
        assert ("`outcome.transform`" in notice["message"]) == (transform == "auto")


def test_a_refused_search_names_the_field_that_mends_it(client):
    model = client.fit(rows_of(x=_x, kiln=np.resize(["A", "B"], 48), y=_z), **LINEAR)
    goal = {"model_id": model["id"], "goal": "maximize"}

    for words, request in {
        "`objective` or `constraints`": {"objective": None},
        "set `objective.value`": {"objective": goal | {"goal": "target"}},
        "`bounds.kiln.value` or `bounds.kiln.levels`": {"bounds": {"kiln": {"lower": 1}}},
        "`bounds.x.lower` or `bounds.x.upper`": {"bounds": {"x": {"lower": 9}}},
    }.items():
        refusal = problem(client.post("/v1/optima", json={"objective": goal} | request))
        assert words in refusal["detail"]


def test_rows_outside_the_training_data_are_counted_by_column(client):
    model = client.fit(MIXED, **LINEAR, categorical=["size"])
    trained = {each["name"]: each for each in model["summary"]["feature_details"]}
    usual = {name: each["typical"] for name, each in trained.items()}
    rows = [
        usual,
        usual | {"a": 50},
        usual | {"a": -50, "day": "2040-01-01"},
        usual | {"kiln": "Z"},
    ]

    def warnings(rows):
        path = f"/v1/models/{model['id']}/predictions?layout=original"
        return json.loads(client.post(path, json={"rows": rows}).headers["errorbar-warnings"])

    (facts,) = (each["facts"] for each in warnings(rows) if each["code"] == "extrapolating")
    assert (facts["count"], facts["rows"], facts["unusual"]) == (3, 4, 0)
    assert facts["columns"] == [
        {"column": name, "count": count, "row": row}
        | {end: trained[name][end] for end in ("lower", "upper")}
        for name, count, row in (("a", 2, 2), ("day", 1, 3), ("kiln", 1, 4))
    ]
    assert warnings([usual]) == []
    assert ok(client.ask(model, "predictions", rows=rows[:3]))["warnings"] == []


def test_a_fault_of_validation_says_which_field_to_set(client):
    refusal = problem(client.submit(_PLAIN, noise={"sd": -1}))

    assert refusal["statement"].startswith("The noise sd should be greater than")
    assert [(r["step"], r["field"]) for r in refusal["remedies"]] == [("model", "noise.sd")]
    assert "`noise.sd`" in refusal["detail"]


def test_a_note_is_worded_for_the_api_and_survives_storage():
    remedies = (
        Remedy("reading", "header", False, "to read it as data"),
        Remedy("model", "family", None, "to go on"),
        Remedy("model", "leave_out", ["a"], "to go on", "add"),
        Remedy("question", "level", ASK, "if it is known"),
        Action("wait", "wait", "if it is not"),
    )
    note = Note("code", "It happened.", {"count": np.int64(2), "share": np.nan}, remedies)

    assert note.message == (
        "It happened. To read it as data, pass `header=false`. To go on, leave out `family`, or "
        'add "a" to `leave_out`. If it is known, set `level`. If it is not, wait.'
    )
    assert Note.from_json(note.to_json()) == note._replace(facts={"count": 2, "share": None})
    assert Notice.model_validate(note.to_json()).model_dump() == note.to_json()


def test_what_earlier_releases_stored_keeps_its_words():
    old = {"code": "no_skill", "message": "Leave out `family`."}
    added = {"statement": old["message"], "facts": {}, "remedies": []}

    diagnostics = Diagnostics.model_validate({"verdict": "doubtful", "reasons": [old["message"]]})

    assert Notice.model_validate(old).model_dump() == old | added
    assert diagnostics.findings[0].model_dump() == old | added | dict.fromkeys(
        ("code", "verdict"), "doubtful"
    )
