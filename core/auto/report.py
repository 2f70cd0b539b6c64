"""What `auto` chose and why, for a model's summary."""

from collections.abc import Sequence

from core.auto.candidates import LADDER, noise_kinds
from core.auto.scoring import Contender, contenders_of
from core.inference.laplace.approximation import Mode
from core.inference.results import Candidate, Chosen
from core.problem import Family, Problem
from core.values import Note

_NOISE_WORDS = {
    "gaussian": "Gaussian",
    "student_t": "heavy-tailed",
    "heteroscedastic": "varying",
    "heteroscedastic_student_t": "varying, heavy-tailed",
}


def _left_out(problem: Problem, each: Contender) -> tuple[str, ...]:
    features = sorted({problem.data.input_features[i] for i in each.family.left_out})
    return tuple(problem.data.feature_names[feature] for feature in features)


def _in_words(problem: Problem, each: Contender) -> str:
    words = f"a {each.family.kind} model"
    if layers := " + ".join(map(str, each.family.hidden)):
        words = f"a network of {layers} units"
    if left_out := len(_left_out(problem, each)):
        count = len(problem.data.feature_names)
        words += f" on {count - left_out} of the {count} features"
    return f"{words} with {_NOISE_WORDS[each.noise]} noise" if each.noise else words


def chosen(
    problem: Problem,
    modes: Sequence[Mode],
    blended: Sequence[tuple[Contender, float]],
    sampled: Family,
) -> Chosen | None:
    """What was chosen and why; None where the request left nothing to choose."""
    if problem.family.kind != "auto" and len(noise_kinds(problem)) == 1:
        return None
    shares = {each[:2]: share for each, share in blended}
    candidates = tuple(
        Candidate(
            each.family.kind,
            each.family.hidden,
            each.noise or None,
            len(each.modes),
            float(each.pointwise.sum()),
            shares.get(each[:2], 0.0),
            _left_out(problem, each),
        )
        for each in sorted(contenders_of(problem, modes), key=lambda each: -each.score)
    )
    best, share = blended[0]
    reason = (
        f"Of {len(candidates)} candidates, scored on the training rows by leave-one-out and "
        "evidence together, "
    )
    leader = _in_words(problem, best)
    if len(blended) > 1:
        reason += f"{leader} did best. It has {share:.0%} of a blend of the {len(blended)} closest."
    else:
        reason += f"none did clearly better than {leader}."
    if sampled != best.family:
        before, after = best.family.hidden[0], sampled.hidden[0]
        reason += f" The chains widen its layers from {before} units to {after}."
    return Chosen(sampled.kind, sampled.hidden, best.noise or None, reason, candidates)


def limitations(problem: Problem, modes: Sequence[Mode], best: Contender) -> tuple[Note, ...]:
    """Warnings of what `auto` left out."""
    return _screening_notes(problem, best) + _size_notes(problem, modes)


def _screening_notes(problem: Problem, best: Contender) -> tuple[Note, ...]:
    left_out = _left_out(problem, best)
    message = (
        f"The leading model does without {len(left_out)} of the features, which showed no effect "
        "in these rows; `summary.chosen` lists them. Name a `family` to keep every one."
    )
    return (Note("features_screened", message),) * bool(left_out)


def _size_notes(problem: Problem, modes: Sequence[Mode]) -> tuple[Note, ...]:
    """A warning where the table is so wide that not even the first rung was affordable."""
    tried = {each.family.hidden for each in contenders_of(problem, modes)}
    if problem.family.kind != "auto" or tried >= set(LADDER[0]) or problem.x.size < 5000:
        return ()
    largest = max(map(sum, tried))
    models = f"networks of up to {largest} units" if largest else "a linear model"
    message = (
        f"With {problem.x.shape[1]:,} inputs and {problem.rows:,} rows, full curvature was "
        f"affordable only for {models}. "
        "Name a larger network in `family` to fit it with approximate curvature."
    )
    return (Note("size_limited", message),)
