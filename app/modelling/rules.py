"""Which choices work together. Each refusal says what would."""

import numpy as np

from app.errors import refuse as refuse
from app.schemas.inference import GridInference, ImportanceInference
from app.schemas.models import ModelSpec
from app.schemas.outcomes import BoundedOutcome, NumberOutcome
from app.schemas.specs import GaussianNoise, GaussianPrior
from app.settings import Settings, variable
from core.inference.results import Estimate

_NAME_A_FAMILY = 'Name a family, such as {"kind": "linear"}'
_FIX_ALPHA = 'Give a prior such as {"kind": "gaussian", "precision": 1}'
_FIX_BETA = 'Give a noise such as {"kind": "gaussian", "precision": 25}'


def check_choices(spec: ModelSpec) -> None:
    """The rules that can be checked without the table."""
    family, method = spec.family.kind, spec.inference
    if spec.classes is not None and spec.task == "regression":
        refuse("/classes", "Regression has no classes. Leave out `classes` or `task`.")
    _check_outcome(spec)
    if family == "hypotheses":
        _check_hypotheses(spec)
    elif method.method == "exact":
        refuse(
            "/inference/method",
            "`exact` enumerates finite hypotheses. For this family use `laplace`, which is exact "
            "for linear and polynomial regression with Gaussian noise.",
        )
    elif family == "curve":
        _check_curve(spec)
    elif spec.prior.kind == "flat" and family not in ("linear", "polynomial"):
        refuse(
            "/prior/kind",
            "A flat prior needs a linear or polynomial family. Name one, or use a Gaussian prior.",
        )
    elif isinstance(method, GridInference | ImportanceInference):
        _check_weighted_points(spec, method)


def check_against_rows(spec: ModelSpec, task: str, rows: int, inputs: int) -> None:
    """The rules that depend on the task, and on whether there are rows and features."""
    if spec.family.kind == "hypotheses":
        return
    if task == "classification" and spec.noise.kind != "auto":
        refuse(
            "/noise",
            f"`noise` is for regression, and `{spec.target}` is taken as classes. "
            'Leave out `noise`, or set "task": "regression".',
        )
    if not inputs and not getattr(spec.family, "intercept", True):
        refuse(
            "/family/intercept",
            "No feature is usable, so without an intercept the model has no weights. "
            "Leave out `intercept`, or send features that vary.",
        )
    learns_beta = task == "regression" and not spec.noise.fixed
    if (
        spec.inference.method in ("grid", "importance")
        and learns_beta
        and spec.family.kind != "curve"
    ):
        refuse("/noise", f"`{spec.inference.method}` needs a fixed β. {_FIX_BETA}.")
    if rows == 1 and learns_beta:
        refuse(
            "/rows", f"One row says nothing of the noise. Send more, or give its size. {_FIX_BETA}."
        )
    if rows:
        return
    start = "With no rows the model is its prior, which needs"
    if spec.family.kind == "auto":
        refuse("/family", f"{start} a named family. {_NAME_A_FAMILY}, or send rows.")
    if not _fixes_alpha(spec):
        refuse("/prior", f"{start} a fixed α. {_FIX_ALPHA}, or send rows.")
    if learns_beta:
        refuse("/noise", f"{start} a fixed β. {_FIX_BETA}, `classes` for classification, or rows.")


def _fixes_alpha(spec: ModelSpec) -> bool:
    return isinstance(spec.prior, GaussianPrior) and spec.prior.precision is not None


def _check_outcome(spec: ModelSpec) -> None:
    outcome, noise = spec.outcome, spec.noise
    if isinstance(noise, GaussianNoise) and noise.sd and noise.precision:
        refuse("/noise/sd", "`sd` and `precision` say the same. Give one of them.")
    if isinstance(outcome, BoundedOutcome) and outcome.lower >= outcome.upper:
        refuse("/outcome/upper", "`upper` must be above `lower`.")
    numeric = "/censored" if spec.censored else "/noise" if noise.kind == "known" else None
    if outcome.kind == "ordinal":
        if spec.task == "regression" or spec.classes is not None or numeric:
            field = numeric or ("/classes" if spec.classes else "/task")
            refuse(
                field,
                f"An `ordinal` outcome has ordered classes as its `levels`. Leave out "
                f"`{field[1:]}`.",
            )
        if not getattr(spec.family, "intercept", True):
            refuse(
                "/family/intercept",
                "An `ordinal` outcome needs an intercept. Leave out `intercept`.",
            )
        if spec.inference.method in ("grid", "importance"):
            refuse(
                "/inference/method",
                "An `ordinal` outcome learns its cut points. Use `laplace` or `hmc`.",
            )
    labels = spec.task == "classification" or spec.classes is not None
    asked = numeric or ("/outcome" if outcome != NumberOutcome() else None)
    if asked and (spec.family.kind == "hypotheses" or (labels and outcome.kind != "ordinal")):
        refuse(
            asked, f"`{asked[1:]}` is for a number, and this model predicts classes. Leave it out."
        )
    if noise.kind == "known" and outcome.kind == "count":
        refuse(
            "/noise",
            "A count has no known error. Use the outcome `nonnegative`, or the noise `auto`.",
        )
    if outcome.transform == "log" and spec.family.kind != "auto" and "student_t" in noise.kind:
        refuse(
            "/noise",
            "On the scale of a log, Student-t noise has no mean. Use `gaussian` or "
            "`heteroscedastic`.",
        )


def _check_hypotheses(spec: ModelSpec) -> None:
    if spec.inference.method not in ("exact", "map"):
        refuse(
            "/inference/method",
            "Hypotheses take the method `exact`, or `map` for the most probable one.",
        )
    if spec.task == "regression":
        refuse("/task", "Hypotheses give the probabilities of classes. Leave out `task`.")
    if spec.prior != GaussianPrior():
        refuse("/prior", "Each hypothesis carries its own prior. Leave out `prior`.")
    if spec.noise.kind != "auto":
        refuse("/noise", "Hypotheses give the probabilities of classes. Leave out `noise`.")
    for field in ("group", "time"):
        if getattr(spec, field):
            refuse(f"/{field}", f"Hypotheses take their rows as independent. Leave out `{field}`.")
    if spec.classes is not None:
        refuse("/classes", "Hypotheses name their classes in `family`. Leave out `classes` here.")


def _check_curve(spec: ModelSpec) -> None:
    if _fixes_alpha(spec):
        refuse(
            "/prior",
            "Each parameter of a curve has its own prior. Leave out `prior`, and give `mean` and "
            "`sd` in `family.parameters`.",
        )
    if isinstance(spec.inference, GridInference | ImportanceInference):
        _check_weighted_points(spec, spec.inference)


def _check_weighted_points(spec: ModelSpec, method: GridInference | ImportanceInference) -> None:
    name = f"`{method.method}`"
    if spec.family.kind == "auto":
        refuse("/family", f"{name} needs a named family. {_NAME_A_FAMILY}, or use `laplace`.")
    if spec.group or spec.time:
        field = "group" if spec.group else "time"
        refuse(f"/{field}", f"{name} cannot learn what `{field}` needs. Use `laplace` or `hmc`.")
    if spec.family.kind == "gaussian_process":
        refuse("/family", f"A Gaussian process has too many weights for {name}. Use `laplace`.")
    own_priors = spec.family.kind == "curve"
    if spec.prior.kind != "flat" and not (own_priors or _fixes_alpha(spec)):
        refuse("/prior", f"{name} needs a fixed α. {_FIX_ALPHA}, or a flat one.")
    bounds = [bound for bound in (method.lower, method.upper) if bound is not None]
    if isinstance(method, ImportanceInference):
        if method.proposal == "prior" and spec.prior.kind == "flat" and not own_priors:
            refuse(
                "/inference/proposal",
                "A flat prior cannot be drawn from. Use the proposal `laplace` or `uniform`.",
            )
        if (method.proposal == "uniform") != bool(bounds):
            refuse(
                "/inference/proposal",
                "The proposal `uniform` goes with `lower` and `upper`. Give all three, or none.",
            )
    if len(bounds) == 1:
        refuse("/inference", "Give both `lower` and `upper`.")
    if len({len(bound) for bound in bounds if isinstance(bound, list)}) > 1:
        refuse(
            "/inference/upper", "`lower` and `upper` differ in length. Give one for each weight."
        )
    if bounds and not np.less(bounds[0], bounds[1]).all():
        refuse("/inference/upper", "`upper` must be above `lower` for every weight.")


def check_size(spec: ModelSpec, estimate: Estimate, settings: Settings) -> None:
    """Refuse a fit that is past a limit, before it is queued."""
    if estimate.weights > settings.max_weights:
        refuse(
            "/family",
            f"The model has {estimate.weights:,} weights, past the limit of "
            f"{settings.max_weights:,} ({variable('max_weights')}). Use fewer units or features.",
        )
    fewer = {
        "grid": "fewer points or weights, or use `laplace` or `hmc`, which need no grid",
        "laplace": "fewer restarts, weights or rows",
        "map": "fewer restarts, weights or rows",
    }.get(spec.inference.method, "fewer draws, steps or weights")
    if estimate.stored_values > settings.max_stored_draws:
        refuse(
            "/inference",
            f"The posterior would hold {estimate.stored_values:.3g} numbers, past the limit of "
            f"{settings.max_stored_draws:,} ({variable('max_stored_draws')}). Ask for {fewer}.",
        )
    if estimate.operations > settings.max_work:
        refuse(
            "/inference",
            f"The fit would take about {estimate.operations:.3g} operations, past the limit of "
            f"{settings.max_work:.3g} ({variable('max_work')}). Ask for {fewer}.",
        )
