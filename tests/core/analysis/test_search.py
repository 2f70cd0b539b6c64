import numpy as np
import pytest

from core.analysis.axes import Axis
from core.analysis.search import APART, Merit, best_points, most_points

UNIT = Axis(0, 1)


def free(function):
    return lambda points: Merit(function(points), np.ones(len(points)))


def test_a_linear_objective_in_a_ball_of_ten_dimensions():
    slopes, asked = np.arange(1.0, 11), []

    def judge(points):
        asked.append(len(points))
        return Merit(points @ slopes, 10 * (0.3 - np.linalg.norm(points - 0.5, axis=1)))

    (best,) = best_points(judge, [UNIT] * 10, 1)

    assert best == pytest.approx(0.5 + 0.3 * slopes / np.linalg.norm(slopes), abs=0.003)
    assert judge(best[None]).margin[0] >= 0
    assert sum(asked) <= most_points([UNIT] * 10, 1)


def test_a_narrow_peak_beats_a_broad_one_and_later_points_keep_apart():
    def hills(points):
        narrow, broad = (np.square(points - top).sum(axis=1) for top in (0.85, 0.3))
        return np.maximum(1.05 * np.exp(-narrow / 0.003), np.exp(-broad / 0.2))

    first, second, third = best_points(free(hills), [UNIT] * 2, 3)

    assert [*first, *second] == pytest.approx([0.85, 0.85, 0.3, 0.3], abs=0.002)
    assert np.linalg.norm(third - second) == pytest.approx(APART, abs=0.002)


def test_each_level_has_its_own_best_number_and_steps_are_kept():
    axes = [Axis.choices(4), UNIT, Axis(0, 1000, 5)]
    tops, heights = np.array([0.1, 0.9, 0.5, 0.3]), np.array([0, 0.02, 0.01, -1])

    def value(points):
        level, stepped = axes[0].indices(points[:, 0]), axes[2].values(points[:, 2])
        return heights[level] - 9 * (points[:, 1] - tops[level]) ** 2 - (stepped / 613 - 1) ** 2

    (best,) = best_points(free(value), axes, 1)

    assert [a.values(u) for a, u in zip(axes, best, strict=True)] == pytest.approx(
        [1, 0.9, 615], abs=0.002
    )


def test_a_surface_of_steps_is_climbed_without_a_gradient():
    def stairs(points):
        return -np.abs(np.floor(8 * points) - [1, 6, 3, 5, 2]).sum(axis=1)

    assert stairs(best_points(free(stairs), [UNIT] * 5, 1)) == 0


def test_undefined_points_are_passed_over():
    def value(points):
        return np.where(points[:, 0] < 0.7, points[:, 0], np.nan)

    assert best_points(free(value), [UNIT], 1)[0] == pytest.approx(0.7, abs=0.004)
    assert not len(best_points(free(lambda points: np.nan * points[:, 0]), [UNIT], 1))
