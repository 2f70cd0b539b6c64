"""What `auto` chose and why, for a model's summary."""

from collections.abc import Sequence

from core.methods.laplace import Mode
from core.methods.selection import (
    LADDER,
    Contender,
    Shape,
    blend,
    contenders_of,
    noise_kinds,
)
from core.problem import Problem
from core.results import Candidate, Chosen
from core.values import Note

_NOISE_WORDS = {
    "gaussian": "Gaussian",
    "student_t": "heavy-tailed",
    "heteroscedastic": "varying",
    "heteroscedastic_student_t": "varying, heavy-tailed",
}


def _family(problem: Problem, hidden: Shape) -> str:
    return (
        "network" if hidden else "polynomial" if problem.family.kind == "polynomial" else "linear"
    )


def _left_out(problem: Problem, each: Contender) -> tuple[str, ...]:
    features = sorted({problem.input_features[i] for i in each.idle})
    return tuple(problem.feature_names[feature] for feature in features)


def _in_words(problem: Problem, each: Contender) -> str:
    words = f"a {_family(problem, ())} model"
    if each.hidden:
        words = f"a network of {' + '.join(map(str, each.hidden))} units"
    if left_out := len(_left_out(problem, each)):
        count = len(problem.feature_names)
        words += f" on {count - left_out} of the {count} features"
    return f"{words} with {_NOISE_WORDS[each.noise]} noise" if each.noise else words


def report(
    problem: Problem, modes: Sequence[Mode], blended: Sequence[tuple[Contender, float]]
) -> Chosen | None:
    """What was chosen and why; None where the request left nothing to choose."""
    if problem.family.kind != "auto" and len(noise_kinds(problem)) == 1:
        return None
    shares = {each[:3]: share for each, share in blended}
    candidates = tuple(
        Candidate(
            _family(problem, each.hidden),
            each.hidden,
            each.noise,
            len(each.modes),
            float(each.pointwise.sum()),
            shares.get(each[:3], 0.0),
            _left_out(problem, each),
        )
        for each in sorted(contenders_of(modes), key=lambda each: -each.score)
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
    return Chosen(_family(problem, best.hidden), best.hidden, best.noise, reason, candidates)


def limitations(problem: Problem, modes: Sequence[Mode]) -> tuple[Note, ...]:
    """Warnings of what `auto` left out."""
    return _screening_notes(problem, blend(problem, modes)[0][0]) + _size_notes(problem, modes)


def _screening_notes(problem: Problem, best: Contender) -> tuple[Note, ...]:
    left_out = _left_out(problem, best)
    message = (
        f"The leading model does without {len(left_out)} of the features, which showed no effect "
        "in these rows; `summary.chosen` lists them. Name a `family` to keep every one."
    )
    return (Note("features_screened", message),) * bool(left_out)


def _size_notes(problem: Problem, modes: Sequence[Mode]) -> tuple[Note, ...]:
    """A warning where the table is so wide that not even the first rung was affordable."""
    tried = {each.hidden for each in contenders_of(modes)}
    if problem.family.kind != "auto" or tried >= set(LADDER[0]) or problem.x.size < 5000:
        return ()
    largest = max(map(sum, tried))
    models = f"networks of up to {largest} units" if largest else "a linear model"
    message = (
        f"With {len(problem.numeric):,} inputs and {problem.rows:,} rows, full curvature was "
        f"affordable only for {models}. "
        "Name a larger network in `family` to fit it with approximate curvature."
    )
    return (Note("size_limited", message),)
