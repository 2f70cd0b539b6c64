"""Which choices work together. Each refusal says what would."""

from typing import Any, NoReturn

import numpy as np

from app.encoding.target import AS_NUMBER, refuse_classes_of_a_number
from app.errors import raise_limit, refuse
from app.schemas.inference import GridInference, ImportanceInference
from app.schemas.models import ModelSpec
from app.schemas.outcomes import BoundedOutcome, NumberOutcome
from app.schemas.specs import GaussianNoise, GaussianPrior
from app.settings import Settings, variable
from app.tables.text import quote
from core.inference.results import Estimate
from core.validation.verdict import use_method
from core.values import ASK, Remedy

_LINEAR = Remedy("model", "family.kind", "linear", "to fit a linear model")
_FIX_ALPHA = Remedy("model", "prior", {"kind": "gaussian", "precision": 1}, "to fix it")
_FIX_BETA = Remedy("model", "noise.sd", ASK, "to give the size of the noise")
_LEARNING = use_method("laplace"), use_method("hmc")
_NAMES = {"grid": "A grid", "importance": "Importance sampling"}


def _conflict(pointer: str, statement: str, *remedies: Remedy) -> NoReturn:
    """Without other remedies, the field at fault has to go."""
    remedies = remedies or (_without(pointer[1:].replace("/", ".")),)
    refuse(pointer, statement, *remedies, code="conflicting_choices")


def _without(field: str) -> Remedy:
    return Remedy("model", field, None, "to fit without that")


def _choose(field: str, value: Any, purpose: str) -> Remedy:
    return Remedy("model", field, value, purpose)


def check_choices(spec: ModelSpec) -> None:
    """The rules that can be checked without the table."""
    family, method = spec.family.kind, spec.inference
    if spec.classes is not None and spec.task == "regression":
        refuse_classes_of_a_number()
    _check_outcome(spec)
    if family == "hypotheses":
        _check_hypotheses(spec)
    elif method.method == "exact":
        _conflict(
            "/inference/method",
            "Only finite hypotheses can be enumerated. Laplace's method is exact for linear and "
            "polynomial regression with Gaussian noise.",
            use_method("laplace", "to use it"),
        )
    elif family == "curve":
        _check_curve(spec)
    elif spec.prior.kind == "flat" and family not in ("linear", "polynomial"):
        gaussian = _choose("prior", None, "to use a Gaussian prior")
        statement = "A flat prior needs a linear or polynomial family."
        _conflict("/prior/kind", statement, _LINEAR, gaussian)
    elif isinstance(method, GridInference | ImportanceInference):
        _check_weighted_points(spec, method)


def check_against_rows(spec: ModelSpec, task: str, rows: int, inputs: int) -> None:
    """The rules that depend on the task, and on whether there are rows and features."""
    if spec.family.kind == "hypotheses":
        return
    if task == "classification" and spec.noise.kind != "auto":
        statement = f"Only a number has noise, and {quote(spec.target)} is taken as classes."
        _conflict("/noise", statement, _without("noise"), AS_NUMBER)
    if not inputs and not getattr(spec.family, "intercept", True):
        _conflict(
            "/family/intercept",
            "No feature is usable, so without an intercept the model has no weights.",
            _choose("family.intercept", True, "to fit one"),
        )
    learns_beta, method = task == "regression" and not spec.noise.fixed, spec.inference.method
    if method in _NAMES and learns_beta and spec.family.kind != "curve":
        _conflict("/noise", f"{_NAMES[method]} needs noise of a fixed size.", _FIX_BETA)
    if rows == 1 and learns_beta:
        refuse("/rows", "One row says nothing of the noise. Send more.", _FIX_BETA, code="one_row")
    if rows:
        return

    def needs(pointer: str, what: str, *remedies: Remedy) -> NoReturn:
        statement = f"With no rows the model is its prior, which needs {what}."
        refuse(pointer, statement, *remedies, code="no_rows")

    if spec.family.kind == "auto":
        needs("/family", "a named family", _LINEAR)
    if not _fixes_alpha(spec):
        needs("/prior", "a fixed precision", _FIX_ALPHA)
    if learns_beta:
        classes = _choose("classes", ASK, "to predict labels")
        needs("/noise", "noise of a fixed size", _FIX_BETA, classes)


def _fixes_alpha(spec: ModelSpec) -> bool:
    return isinstance(spec.prior, GaussianPrior) and spec.prior.precision is not None


def _check_outcome(spec: ModelSpec) -> None:
    outcome, noise = spec.outcome, spec.noise
    if isinstance(noise, GaussianNoise) and noise.sd and noise.precision:
        _conflict("/noise/sd", "The noise has both an sd and a precision, which say the same.")
    if isinstance(outcome, BoundedOutcome) and outcome.lower >= outcome.upper:
        refuse("/outcome/upper", "The target's upper end must be above its lower one.")
    numeric = "/censored" if spec.censored else "/noise" if noise.kind == "known" else None
    if outcome.kind == "ordinal":
        if spec.task == "regression" or spec.classes is not None or numeric:
            _conflict(
                numeric or ("/classes" if spec.classes else "/task"),
                "An ordinal outcome has ordered levels. It is no number, and has no other classes.",
            )
        if not getattr(spec.family, "intercept", True):
            remedy = _choose("family.intercept", True, "to fit one")
            _conflict("/family/intercept", "An ordinal outcome needs an intercept.", remedy)
        if name := _NAMES.get(spec.inference.method):
            statement = f"{name} cannot learn the cut points of an ordinal outcome."
            _conflict("/inference/method", statement, *_LEARNING)
    labels = spec.task == "classification" or spec.classes is not None
    asked = numeric or ("/outcome" if outcome != NumberOutcome() else None)
    if asked and (spec.family.kind == "hypotheses" or (labels and outcome.kind != "ordinal")):
        what = {"/censored": "Censoring", "/noise": "A known error"}.get(asked, "That outcome")
        _conflict(asked, f"{what} is for a number, and this model predicts classes.")
    if noise.kind == "known" and outcome.kind == "count":
        amount = _choose("outcome.kind", "nonnegative", "to keep the errors")
        _conflict("/noise", "A count has no known error.", amount, _without("noise"))
    if outcome.transform == "log" and spec.family.kind != "auto" and "student_t" in noise.kind:
        _conflict(
            "/noise",
            "On the scale of a log, Student-t noise has no mean.",
            *(_choose("noise.kind", k, "to keep the log") for k in ("gaussian", "heteroscedastic")),
        )


def _check_hypotheses(spec: ModelSpec) -> None:
    if spec.inference.method not in ("exact", "map"):
        _conflict(
            "/inference/method",
            "Hypotheses are weighed by enumerating them.",
            use_method("exact", "to weigh them all"),
            use_method("map", "to keep the most probable one"),
        )
    if spec.task == "regression":
        _conflict("/task", "Hypotheses give the probabilities of classes, and not a number.")
    if spec.prior != GaussianPrior():
        _conflict("/prior", "Each hypothesis carries its own prior, so the model takes no other.")
    if spec.noise.kind != "auto":
        _conflict("/noise", "Hypotheses give the probabilities of classes, which have no noise.")
    for field in ("group", "time"):
        if getattr(spec, field):
            _conflict(f"/{field}", f"Hypotheses take their rows as independent, with no {field}.")
    if spec.classes is not None:
        _conflict("/classes", "Hypotheses name their own classes, so the model takes no others.")


def _check_curve(spec: ModelSpec) -> None:
    if _fixes_alpha(spec):
        _conflict(
            "/prior",
            "Each parameter of a curve has its own prior, so the model takes no other.",
            _without("prior"),
            _choose("family.parameters", ASK, "to give each a mean and an sd"),
        )
    if isinstance(spec.inference, GridInference | ImportanceInference):
        _check_weighted_points(spec, spec.inference)


def _check_weighted_points(spec: ModelSpec, method: GridInference | ImportanceInference) -> None:
    name, laplace = _NAMES[method.method], use_method("laplace")
    if spec.family.kind == "auto":
        _conflict("/family", f"{name} needs a named family.", _LINEAR, laplace)
    if spec.group or spec.time:
        field = "group" if spec.group else "time"
        _conflict(f"/{field}", f"{name} cannot learn what a {field} column needs.", *_LEARNING)
    if spec.family.kind == "gaussian_process":
        _conflict(
            "/family", f"A Gaussian process has too many weights for {name.lower()}.", laplace
        )
    own_priors = spec.family.kind == "curve"
    if spec.prior.kind != "flat" and not (own_priors or _fixes_alpha(spec)):
        _conflict("/prior", f"{name} needs a flat prior, or one of fixed precision.", _FIX_ALPHA)
    bounds = [bound for bound in (method.lower, method.upper) if bound is not None]
    if isinstance(method, ImportanceInference):
        if method.proposal == "prior" and spec.prior.kind == "flat" and not own_priors:
            remedy = _choose("inference.proposal", "laplace", "to draw around the mode")
            _conflict("/inference/proposal", "A flat prior cannot be drawn from.", remedy)
        if (method.proposal == "uniform") != bool(bounds):
            statement = "A uniform proposal goes with lower and upper bounds. Give all, or none."
            refuse("/inference/proposal", statement, code="conflicting_choices")
    if len(bounds) == 1:
        refuse("/inference", "Give both a lower and an upper bound for the weights.")
    if len({len(bound) for bound in bounds if isinstance(bound, list)}) > 1:
        statement = "The lower and upper bounds differ in length. Give one for each weight."
        refuse("/inference/upper", statement)
    if bounds and not np.less(bounds[0], bounds[1]).all():
        refuse("/inference/upper", "The upper bound must be above the lower one for every weight.")


def check_size(spec: ModelSpec, estimate: Estimate, settings: Settings) -> None:
    """Refuse a fit that is past a limit, before it is queued."""
    method = spec.inference.method
    fewer = {"grid": "points or weights"} | dict.fromkeys(
        ("laplace", "map"), "restarts, weights or rows"
    )
    advice = f"Ask for fewer {fewer.get(method, 'draws, steps or weights')}."
    for pointer, count, setting, start in (
        ("/family", estimate.weights, "max_weights", "The model has {:,} weights"),
        (
            "/inference",
            estimate.stored_values,
            "max_stored_draws",
            "The posterior would hold {:.3g} numbers",
        ),
        (
            "/inference",
            estimate.operations,
            "max_work",
            "The fit would take about {:.3g} operations",
        ),
    ):
        if count > (limit := getattr(settings, setting)):
            most = f"{limit:.3g}" if setting == "max_work" else f"{limit:,}"
            refuse(
                pointer,
                f"{start.format(count)}, past the limit of {most}. "
                + ("Use fewer units or features." if pointer == "/family" else advice),
                *_LEARNING * (method == "grid" and pointer == "/inference"),
                raise_limit(variable(setting)),
                code="past_limit",
                count=count,
                limit=limit,
            )
