"""What was fitted, in sentences for a paper's methods. Each states only what the model records."""

from collections import defaultdict
from typing import Any

from app.reports.numbers import cell, figure, percent
from app.schemas.models import Diagnostics, Model, Shape, Summary
from app.tables.text import counted, listing

Spec = dict[str, Any]

SCHEMES = {
    "rows": "by cross-validation",
    "groups": "by cross-validation over whole groups",
    "time": "as forecasts from earlier rows",
}
_FAMILIES = {
    "linear": "a linear model",
    "gaussian_process": "a Gaussian process with a Matérn 5/2 kernel",
    "time_series": "a structural model of trend and season",
    "forest": "a random forest",
}
_NOISES = {
    "gaussian": "Gaussian noise",
    "student_t": "Student-t noise",
    "heteroscedastic": "Gaussian noise whose size depends on the features",
    "heteroscedastic_student_t": "Student-t noise whose size depends on the features",
}
_OUTCOMES = {
    "real": "a real number",
    "positive": "a positive number",
    "nonnegative": "a number that is positive or exactly zero",
    "count": "a count, by rounding a latent number",
}
_TRANSFORMS = {"sqrt": "square-root"}
_METHODS = {
    "laplace": "The posterior was approximated by Laplace's method",
    "map": "Only the most probable parameters were kept, so intervals leave out their uncertainty",
    "hmc": "The posterior was sampled by Markov chain Monte Carlo",
    "metropolis": "The posterior was sampled by Markov chain Monte Carlo",
    "grid": "The posterior was summed over a grid",
    "importance": "The posterior was found by importance sampling",
    "exact": "The posterior was computed exactly",
}
_SAMPLERS = {"hmc": "Hamiltonian Monte Carlo", "metropolis": "random-walk Metropolis"}


def account(model: Model, software: str) -> str:
    spec, summary, diagnostics = model.spec, model.summary, model.diagnostics
    assert summary
    assert diagnostics
    sentences = [_opening(spec, summary, software)]
    if not summary.members:
        sentences += [
            *_target(spec, summary),
            *_noise(spec, summary),
            *_structure(model, summary),
            *_prior(spec, summary),
            _method(spec, diagnostics),
        ]
    sentences += _validation(summary, is_censored(model))
    if diagnostics.verdict != "ok":
        sentences.append(f"The automatic checks rated the fit {diagnostics.verdict}")
    return " ".join(f"{sentence}." for sentence in sentences)


def family(spec: Spec, summary: Summary) -> str:
    """The function, as a noun phrase."""
    if summary.members:
        by = "their evidence" if spec["weights"] == "evidence" else "stacking"
        return f"an average of {len(summary.members)} models, weighted by {by}"
    asked, parts = spec["family"], blend(summary)
    if parts:
        shares = listing(f"{name} ({percent(share)})" for name, share in parts)
        # A model without `validation` was blended by its scores on the training rows.
        weighed = ", weighted by how they predicted held-out rows" * bool(summary.validation)
        return f"a blend of {shares}{weighed}"
    if asked["kind"] == "auto" and summary.chosen:
        count = len(summary.chosen.candidates)
        return _shape(summary.chosen) + f", chosen among {count} candidates" * (count > 1)
    return _named(asked)


def blend(summary: Summary) -> list[tuple[str, float]]:
    """The functions of a blend with their shares, the weightiest first; or none."""
    shares: defaultdict[str, float] = defaultdict(float)
    for each in summary.chosen.candidates if summary.chosen else ():
        shares[_shape(each)] += each.weight
    kept = sorted((pair for pair in shares.items() if pair[1]), key=lambda pair: -pair[1])
    return kept if len(kept) > 1 else []


def _shape(shape: Shape) -> str:
    return _FAMILIES.get(shape.family) or _network(shape.hidden, "tanh")


def _network(hidden: list[int], activation: str) -> str:
    return f"a neural network of {' + '.join(map(str, hidden))} hidden {activation} units"


def _named(asked: Spec) -> str:
    origin = " without an intercept" * (not asked.get("intercept", True))
    match asked["kind"]:
        case "polynomial":
            pairs = " with pairwise interactions" * asked.get("interactions", False)
            return f"a polynomial of degree {asked['degree']}{pairs}{origin}"
        case "network":
            return _network(asked["hidden"], asked["activation"])
        case "curve":
            return f"the equation {_name(asked['formula'])}"
        case "hypotheses":
            return f"a set of stated hypotheses, {len(asked['hypotheses'])} in all"
    return _FAMILIES[asked["kind"]] + origin


def _name(text: str) -> str:
    return f"“{text}”"


def _names(texts: list[str]) -> str:
    return listing(map(_name, texts), 10)


def _opening(spec: Spec, summary: Summary, software: str) -> str:
    features = f"as a function of {_names(summary.features)}" if summary.features else "alone"
    rows = (
        f"It was fitted to {counted(summary.rows_used, 'row')} with {software}"
        if summary.rows_used
        else f"It was built with {software} from no rows, and is its prior"
    )
    return f"We modelled {_name(summary.target)} {features}, using {family(spec, summary)}. {rows}"


def _target(spec: Spec, summary: Summary) -> list[str]:
    outcome, classes = summary.outcome, summary.classes
    if classes and outcome:
        return [f"The target's levels, in the order {_names(classes)}, followed an ordered probit"]
    if classes:
        link = "logistic" if len(classes) == 2 else "softmax"
        given = spec["family"]["kind"] in ("curve", "hypotheses")
        return [f"The classes were {_names(classes)}" + f", with a {link} link" * (not given)]
    if outcome is None or (outcome.kind, outcome.transform, outcome.step) == ("real", "none", None):
        return []
    kind = _OUTCOMES.get(outcome.kind) or (
        f"a number from {cell(outcome.lower)} to {cell(outcome.upper)}"
    )
    sentence = f"The target was treated as {kind}"
    if outcome.transform != "none":
        sentence += f", and fitted on the {scale(outcome.transform)} scale"
        sentence += f" after adding {cell(outcome.shift)}" if outcome.shift else ""
    rounded = f"Its values were taken to be rounded to {cell(outcome.step)}"
    return [sentence] + [rounded] * bool(outcome.step)


def scale(transform: str) -> str:
    return _TRANSFORMS.get(transform, transform)


def noise_kind(spec: Spec, summary: Summary) -> str:
    """That of the leading model."""
    kind: str = spec["noise"]["kind"]
    if kind != "auto":
        return kind
    return (summary.chosen and summary.chosen.noise) or "gaussian"


def _noise(spec: Spec, summary: Summary) -> list[str]:
    if summary.classes:
        return []
    noise, kind = spec["noise"], noise_kind(spec, summary)
    if kind == "known":
        more = ", and further Gaussian scatter was estimated" * noise["extra"]
        return [f"Each row had the known standard deviation in {_name(noise['column'])}{more}"]
    sentence = f"{'The leading model' if blend(summary) else 'The model'} had {_NOISES[kind]}"
    if given := noise.get("sd") or (noise.get("precision") and noise["precision"] ** -0.5):
        sentence += f", whose standard deviation was fixed at {figure(given)}"
    return [sentence]


def is_censored(model: Model) -> bool:
    """Whether some targets are only bounds, so that the measured rows are no fair sample."""
    return any(each.code == "censored_rows" for each in model.warnings)


def _structure(model: Model, summary: Summary) -> list[str]:
    spec, codes, sentences = model.spec, {each.code for each in model.warnings}, []
    if "features_screened" in codes:
        sentences.append("Features that showed no effect were left out of the leading model")
    if is_censored(model):
        sentences.append("Rows whose target is only a bound were treated as censored")
    if summary.log_features:
        sentences.append(f"Logarithms were taken of {_names(summary.log_features)}")
    if codes & {"missing_features", "bounds_in_features"}:
        sentences.append("Missing features were imputed once, from the row's other features")
    if spec.get("group"):
        varying = [name for name in summary.group_sd or () if name != "intercept"]
        more = f", on the intercept and along {_names(varying)}" if varying else " on the intercept"
        sentences.append(f"Each level of {_name(spec['group'])} had Gaussian random effects{more}")
    if spec.get("time"):
        sentences.append(f"Rows were ordered in time by {_name(spec['time'])}")
    return sentences


def _prior(spec: Spec, summary: Summary) -> list[str]:
    kind, prior = spec["family"]["kind"], spec["prior"]
    if kind == "hypotheses":
        return []
    if kind == "curve":
        own = spec["family"]["parameters"]
        gaussian = [name for name, each in own.items() if each["sd"] is not None]
        bounded = any((each["lower"], each["upper"]) != (None, None) for each in own.values())
        flat = f"Gaussian for {_names(gaussian)} and otherwise flat" if gaussian else "flat"
        return [f"Priors were {flat}" + ", within stated bounds" * bounded]
    if prior["kind"] == "flat":
        return ["The weights had a flat prior"]
    if prior["precision"] is None:
        return ["Weights had Gaussian priors, whose widths were learned from the data"]
    units = "standardised" if spec["standardize"] else "original"
    return [f"Weights had Gaussian priors of precision {prior['precision']:g}, in {units} units"]


def _method(spec: Spec, diagnostics: Diagnostics) -> str:
    inference = spec["inference"]
    sentence = _METHODS[inference["method"]]
    if sampler := _SAMPLERS.get(inference["method"]):
        # A curve's chains have moves of their own.
        details = [sampler] * (spec["family"]["kind"] != "curve")
        details.append(counted(inference["chains"], "chain"))
        if diagnostics.r_hat is not None and diagnostics.ess is not None:
            details.append(f"R-hat {diagnostics.r_hat:.2f}")
            details.append(f"effective sample size {diagnostics.ess:,.0f}")
        sentence += f" ({', '.join(details)})"
    return sentence


def _validation(summary: Summary, censored: bool) -> list[str]:
    if not (scores := summary.validation):
        return []
    found = []
    if scores.accuracy is not None:
        found.append(
            f"accuracy was {percent(scores.accuracy)}, against "
            f"{percent(scores.baseline.accuracy)} for the classes' frequencies alone"
        )
    if censored:
        found.append(
            f"the mean log-likelihood was {figure(scores.log_likelihood)}, against "
            f"{figure(scores.baseline.log_likelihood)} for a baseline that ignores the features"
        )
    elif scores.rmse is not None:
        found.append(
            f"the root-mean-square error was {figure(scores.rmse)}, against "
            f"{figure(scores.baseline.rmse)} for a baseline that ignores the features"
        )
    if scores.coverage is not None:
        found.append(f"90% prediction intervals covered {percent(scores.coverage)} of the values")
    where = f"On {counted(scores.rows, 'row')} predicted {SCHEMES[scores.scheme]}"
    return [f"{where}, {', and '.join(found)}"] * bool(found)
