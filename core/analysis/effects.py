"""What a change of some inputs does to the expected target, on average over rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import hadamard

from core.analysis.joint import View
from core.analysis.means import expected
from core.analysis.unshrinking import Shift, Training, Unshrinking
from core.blocks import row_blocks
from core.functions.linear import Linear
from core.posterior import Member, Points
from core.posterior.parametric import Parametric
from core.posterior.points import quantiles
from core.values import Array

# Draws of all members together, and the least of one. Past TRAINING_VALUES for draws times
# training rows there are fewer, down to the least.
DRAWS, LEAST_DRAWS, TRAINING_VALUES = 2048, 128, 20_000_000
# Draws are averaged over the first rows only. A typical function adds what the others change.
DRAWN_ROWS = 64
_BLOCK_VALUES = 1 << 22
# The chance of naming a missed curve in any input where there is none.
FALSE_CURVES = 0.02
# A flexible function shrinks curves as well as slopes, so its intervals allow for one at this
# p-value already. More would widen them where the truth is straight.
HINTED_CURVE = 0.1
# From rows to (draws, rows) values of the target's mean, or of a class's probability.
Values = Callable[[Array], Array]


class Change(NamedTuple):
    """The values of some `inputs` before and after."""

    inputs: Array
    before: Array
    after: Array


class Subject(NamedTuple):
    """A member with the rows to average over, in random order, and what it is asked.

    `training` is None if there are no such rows. `shrinks` says that its prior was learned.
    """

    view: View
    changes: Sequence[Change]
    training: Training | None
    shrinks: bool


class Drawn(NamedTuple):
    """One member's (changes, draws) effects, and each one's variance between rows.

    `curved` lists the inputs in which it missed a curve.
    """

    effects: Array
    between_rows: Array
    curved: tuple[int, ...] = ()
    skewed: bool = False


def summarise(
    subjects: Sequence[Subject], wanted: int, level: float, sampling: float
) -> tuple[dict[str, Array], list[Drawn]]:
    """Figures for each change, and what each subject gave. `wanted` is the index of a class.

    `sampling` turns the variance between rows into that of their mean, if they are a sample.
    A member that does not know its own uncertainty, as a forest does not, shrinks by an unknown
    amount. It leaves the mean to the others, and widens the interval by how far it differs.
    """
    rng = np.random.default_rng(0)
    drawn = [_draw(subject, wanted, rng) for subject in subjects]
    shares = np.array([subject.view.share for subject in subjects])
    trusted = np.array([subject.view.member.knows_uncertainty for subject in subjects])
    kept = [(each.effects, w) for each, w, own in zip(drawn, shares, trusted, strict=True) if own]
    values = np.hstack([effects for effects, _ in kept])
    weights = np.concatenate([np.full(e.shape[1], w / e.shape[1]) for e, w in kept])
    weights /= weights.sum()
    mean = values @ weights
    added = sampling * (shares @ [each.between_rows for each in drawn])
    added += (shares * ~trusted) @ [(each.effects.mean(axis=1) - mean) ** 2 for each in drawn]
    values = _widened(values, weights, added)
    tails = [(1 - level) / 2, (1 + level) / 2]
    lower, upper = np.reshape([quantiles(each, weights, tails) for each in values], (-1, 2)).T
    return {
        "mean": mean,
        "sd": np.sqrt((values - mean[:, None]) ** 2 @ weights),
        "lower": lower,
        "upper": upper,
        "probability_positive": np.where(np.isfinite(mean), (values > 0) @ weights, np.nan).clip(
            0, 1
        ),
    }, drawn


def _widened(values: Array, weights: Array, added: Array) -> Array:
    """(changes, draws) values, stretched about their means to gain this variance."""
    deviations = values - (values @ weights)[:, None]
    variance = deviations**2 @ weights
    ratio = np.divide(added, variance, out=np.zeros_like(variance), where=variance > 0)
    return np.asarray(values + deviations * (np.sqrt(1 + ratio.clip(0)) - 1)[:, None])


def _draw(subject: Subject, wanted: int, rng: np.random.Generator) -> Drawn:
    (share, member, x, order), changes, training, shrinks = subject
    column, rows = order[wanted] if order else 0, len(training.x) if training else 1
    count = 2 * int(max(share * min(DRAWS, TRAINING_VALUES / rows), LEAST_DRAWS) / 2)
    if not isinstance(member, Parametric):
        return Drawn(*_averages(*_as_it_is(member, column, count), x, changes, count))
    sample = member.sample(rng, count)

    def under(shift: Shift | None) -> tuple[Array, Array]:
        values = _shifted(member, sample, shift, column)
        return _averages(*values, x, changes, sample.row_values)

    if training is None:
        return Drawn(*under(None))
    output = column if member.model.likelihood.shift_invariant else 0
    step = Unshrinking(member, sample, training, output)
    tests, straight = step.curve_tests(), isinstance(member.model.function.shared, Linear)
    clear = FALSE_CURVES / max(len(tests), 1)
    splines = tuple(s for s, p in tests if p < (clear if straight and share == 1 else HINTED_CURVE))
    effects, between = under(step.shift(rng) if shrinks else None)
    if shrinks and splines:
        # The member's shape still gives the estimate, but its interval reaches the curve's.
        errors = under(step.shift(rng, splines))[0] - effects.mean(axis=1, keepdims=True)
        added = np.mean(errors**2, axis=1) - effects.var(axis=1)
        effects = _widened(effects, np.full(count, 1 / count), added)
    curved = tuple(spline.input for spline, p in tests if p < clear)
    return Drawn(effects, between, curved, shrinks and step.skewed)


def _as_it_is(member: Member, column: int, count: int) -> tuple[Values, Values]:
    def values(x: Array) -> Array:
        drawn = count if member.knows_uncertainty else 2
        return member.draw_means(x, np.random.default_rng(0), drawn)[:, column]

    return values, values


def _shifted(
    member: Parametric, sample: Points, shift: Shift | None, column: int
) -> tuple[Values, Values]:
    """The values of the sample's draws, and of a few typical functions."""
    model, (precision, parameters) = member.model, member.hyperparameters()
    precision, few = model.function.widened(precision), member.representatives()

    def drawn(x: Array) -> Array:
        outputs = member.outputs_at(sample, x).astype(float, copy=False)
        outputs = shift.added(outputs, x) if shift else outputs
        known = np.column_stack([x[:, :-1], np.zeros(len(x))]) if model.function.effects else x
        outputs = model.with_extra(outputs, known, precision)
        return _over_groups(member, outputs, sample.flat_parameters, x, column)

    def typical(x: Array) -> Array:
        outputs = model.function.values(few, x).astype(float, copy=False)
        outputs = shift.mean.added(outputs, x) if shift else outputs
        return _over_groups(member, outputs, np.tile(parameters, (len(few), 1)), x, column)

    return drawn, typical


def _over_groups(
    member: Parametric, outputs: Array, parameters: Array, x: Array, column: int
) -> Array:
    """The (draws, rows) values. Those of a row in a new group are the mean over all new groups."""
    model = member.model
    if model.mean_is_output or not model.function.effects or (x[:, -1] >= 0).all():
        return expected(model, outputs, parameters)[:, column]
    precision, known = member.hyperparameters()[0], np.column_stack([x[:, :-1], np.zeros(len(x))])
    whole, own = (model.function.extra_variance(each, precision) for each in (x, known))
    assert whole is not None
    sd, width = (
        np.sqrt(np.maximum(whole - (0 if own is None else own), 0)),
        model.likelihood.mean_outputs,
    )
    total = np.zeros((len(outputs), len(x)))
    for node, weight in zip(*_normal_nodes(width), strict=True):
        moved = outputs.copy()
        moved[:, :width] += node[:, None] * sd
        total += weight * expected(model, moved, parameters)[:, column]
    return total


def _normal_nodes(width: int) -> tuple[Array, Array]:
    """(nodes, width) points, and weights, that stand for a standard Gaussian."""
    if width == 1:
        nodes, weights = np.polynomial.hermite_e.hermegauss(5)
        return nodes[:, None], weights / weights.sum()
    signs = hadamard(1 << width.bit_length())[:, 1 : width + 1]
    return signs, np.full(len(signs), 1 / len(signs))


def _averages(
    drawn: Values, typical: Values, x: Array, changes: Sequence[Change], width: int
) -> tuple[Array, Array]:
    """The (changes, draws) effects, and their variance between rows. A row holds `width` values."""
    effects = [each.mean(axis=2) for each in _differences(drawn, x[:DRAWN_ROWS], changes, width)]
    if len(x) <= DRAWN_ROWS:
        return np.hstack(effects).T, np.zeros(len(changes))
    by_row = np.vstack([each.mean(axis=0) for each in _differences(typical, x, changes, 256)])
    rest = by_row.mean(axis=1) - by_row[:, :DRAWN_ROWS].mean(axis=1)
    return np.hstack(effects).T + rest[:, None], by_row.var(axis=1)


def _differences(
    values: Values, x: Array, changes: Sequence[Change], width: int
) -> Iterator[Array]:
    """Blocks of (draws, changes, rows) values after each change, less those before it."""

    def difference(x: Array, changes: Sequence[Change]) -> Array:
        rows = np.tile(x, (len(changes), 2, 1, 1))
        for (before, after), change in zip(rows, changes, strict=True):
            before[:, change.inputs], after[:, change.inputs] = change.before, change.after
        found = values(rows.reshape(-1, x.shape[1])).reshape(-1, *rows.shape[:3])
        return np.asarray(found[:, :, 1] - found[:, :, 0])

    pair = 2 * (width + x.shape[1])
    for block in row_blocks(len(changes), len(x) * pair, _BLOCK_VALUES):
        parts = row_blocks(len(x), pair, _BLOCK_VALUES)
        yield np.concatenate([difference(x[rows], changes[block]) for rows in parts], axis=2)
