"""What averaging restarts would leave of a fold's errors."""

import numpy as np
import pytest
from scipy.special import ndtr

from core.auto import stacking
from core.likelihoods import Regression
from core.validation.held_out import Block, HeldOut
from tests.core.cases import problem


@pytest.mark.parametrize("own", [0, 0.5, 1])
def test_only_the_error_that_two_fits_share_is_left(rng, own):
    y, shared, first, second = rng.normal(size=(4, 4000))
    asked, sd, rows = problem(np.zeros((4000, 1)), y), np.hypot(1, own), np.arange(4000)
    outputs = (y + shared + own * first)[None, None]
    latent = Regression().mixture(outputs, np.array([[sd**-2, np.inf]]), np.ones(1))
    ranks = ndtr(-(shared + own * second) / sd)

    (block,) = stacking.averaged(asked, HeldOut([Block(rows, latent, rows)]), ranks).blocks

    assert np.std(block.latent.location[:, 0] - y) == pytest.approx(1, abs=0.04)
    assert block.latent.scale == pytest.approx(1, abs=0.04)
