"""What `auto` chose and why, for a model's summary."""

from collections.abc import Sequence

from core.auto.candidates import noise_kinds
from core.auto.constants import LADDER
from core.auto.scoring import contenders_of, wants_one_model
from core.auto.widening import may_widen
from core.inference.laplace.approximation import Mode
from core.inference.results import Candidate, Chosen
from core.problem import Family, Problem
from core.values import ASK, Note, Remedy

Key = tuple[Family, str]

_FAMILY_WORDS = {
    "gaussian_process": "a Gaussian process",
    "time_series": "a model of trend and season",
    "forest": "a random forest",
}

_NOISE_WORDS = {
    "gaussian": "Gaussian",
    "student_t": "heavy-tailed",
    "heteroscedastic": "varying",
    "heteroscedastic_student_t": "varying, heavy-tailed",
}


def _left_out(problem: Problem, family: Family) -> tuple[str, ...]:
    features = sorted({problem.data.input_features[i] for i in family.left_out})
    return tuple(problem.data.feature_names[feature] for feature in features)


def _in_words(problem: Problem, family: Family, noise: str) -> str:
    words = _FAMILY_WORDS.get(family.kind, f"a {family.kind} model")
    if layers := " + ".join(map(str, family.hidden)):
        words = f"a network of {layers} units"
    if left_out := len(_left_out(problem, family)):
        count = len(problem.data.feature_names)
        words += f" on {count - left_out} of the {count} features"
    return f"{words} with {_NOISE_WORDS[noise]} noise" if noise else words


def chosen(
    problem: Problem,
    modes: Sequence[Mode],
    weights: dict[Key, float],
    restarts: dict[Key, int],
    leader: Key,
    sampled: Family,
) -> Chosen | None:
    """What was chosen and why; None where the request left nothing to choose."""
    if problem.family.kind != "auto" and len(noise_kinds(problem)) == 1:
        return None
    ranked = sorted(contenders_of(problem, modes), key=lambda each: -each.score)
    totals: dict[Key, float | None] = {each[:2]: float(each.pointwise.sum()) for each in ranked}
    candidates = [
        Candidate(
            f.kind,
            f.hidden,
            n or None,
            restarts.get((f, n), 1),
            totals.get((f, n)),
            weights.get((f, n), 0.0),
            _left_out(problem, f),
        )
        for f, n in totals | weights
    ]
    best, kept = max(weights, key=weights.__getitem__), sum(map(bool, weights.values()))
    words = _in_words(problem, *best)
    scored = (
        f"Of {len(candidates)} candidates, scored on the training rows by leave-one-out and "
        "evidence together"
    )
    reason = f"{scored}, none did clearly better than {words}."
    if not wants_one_model(problem):
        reason = (
            f"Of {len(candidates)} candidates, {len(weights)} were weighed on held-out rows. "
            f"There {words} did best, and has {weights[best]:.0%} of a blend of {kept}. The "
            "evidence, the weights and the noise are those of "
            f"{'that model' if best == leader else _in_words(problem, *leader)}."
        )
    if may_widen(problem, leader[0]):
        reason = (
            f"{scored}, {words} was chosen. For HMC, two layers and varying, heavy-tailed noise "
            "are preferred."
        )
    if sampled.hidden != leader[0].hidden:
        before, after = leader[0].hidden[0], sampled.hidden[0]
        reason += f" The chains widen its layers from {before} units to {after}."
    candidates.sort(key=lambda each: -each.weight)
    return Chosen(sampled.kind, sampled.hidden, leader[1] or None, reason, tuple(candidates))


def limitations(problem: Problem, modes: Sequence[Mode], leader: Family) -> tuple[Note, ...]:
    """Warnings of what `auto` left out."""
    left_out = _left_out(problem, leader)
    statement = (
        f"The leading model does without {len(left_out)} of the features, which showed no effect "
        "in these rows."
    )
    remedy = Remedy("model", "family", ASK, "to keep every one")
    screened = Note("features_screened", statement, {"columns": left_out}, (remedy,))
    return (screened,) * bool(left_out) + _size_notes(problem, modes)


def _size_notes(problem: Problem, modes: Sequence[Mode]) -> tuple[Note, ...]:
    """A warning where the table is so wide that not even the first rung was affordable."""
    tried = {each.family.hidden for each in contenders_of(problem, modes)}
    if problem.family.kind != "auto" or tried >= set(LADDER[0]) or problem.x.size < 5000:
        return ()
    largest = max(map(sum, tried))
    models = f"networks of up to {largest} units" if largest else "a linear model"
    statement = (
        f"With {problem.x.shape[1]:,} inputs and {problem.rows:,} rows, full curvature was "
        f"affordable only for {models}."
    )
    facts = {"inputs": problem.x.shape[1], "rows": problem.rows, "units": largest}
    remedy = Remedy("model", "family", ASK, "to fit a larger network with approximate curvature")
    return (Note("size_limited", statement, facts, (remedy,)),)
