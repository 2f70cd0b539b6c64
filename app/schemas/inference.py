"""The methods that find a posterior, and their options. A null option tunes itself."""

from typing import Annotated, Literal

from pydantic import Field

from app.schemas.base import WHOLE, Strict
from app.schemas.specs import tagged

Restarts = Annotated[int, Field(ge=1, le=64), WHOLE]
Chains = Annotated[int, Field(ge=1, le=64), WHOLE]
Warmup = Annotated[int, Field(ge=0, le=10**9), WHOLE]
Count = Annotated[int, Field(ge=1, le=10**9), WHOLE]
Steps = Annotated[int, Field(ge=1, le=20_000), WHOLE]
StepSize = Annotated[float, Field(ge=1e-100, le=1e100)]
Bound = Annotated[float, Field(ge=-1e100, le=1e100)]
Bounds = Annotated[
    Bound | Annotated[list[Bound], Field(fail_fast=True)],
    Field(description="One number, or one for each weight, in the space that α speaks of."),
]


class MapInference(Strict):
    """The most probable weights alone; maximum likelihood under a flat prior."""

    method: Literal["map"] = "map"
    restarts: Restarts | None = None


class LaplaceInference(Strict):
    """A Gaussian at each mode found. One restart gives the textbook approximation."""

    method: Literal["laplace"] = "laplace"
    restarts: Restarts | None = None
    curvature: Literal["gauss_newton", "exact"] = "gauss_newton"


class MetropolisInference(Strict):
    """Random-walk Metropolis."""

    method: Literal["metropolis"] = "metropolis"
    chains: Chains = 4
    warmup: Warmup | None = Field(None, description="Steps discarded, counted before thinning.")
    draws: Count | None = Field(None, description="Draws kept from each chain.")
    thin: Steps | None = Field(None, description="Steps for each draw kept.")
    proposal: Literal["adaptive", "spherical"] = "adaptive"
    step_size: StepSize | None = None


class HmcInference(Strict):
    """Hamiltonian Monte Carlo: slower than Laplace, and more exact."""

    method: Literal["hmc"] = "hmc"
    chains: Chains = 4
    warmup: Warmup | None = Field(None, description="Paths discarded.")
    draws: Count | None = Field(None, description="Draws kept from each chain.")
    leapfrog_steps: Steps | None = None
    step_size: StepSize | None = None


class GridInference(Strict):
    """Every combination of evenly spaced weights."""

    method: Literal["grid"] = "grid"
    lower: Bounds | None = None
    upper: Bounds | None = None
    points: Annotated[int, Field(ge=2, le=10**9), WHOLE] | None = Field(
        None, description="Points for each weight."
    )


class ImportanceInference(Strict):
    """Weighted draws from a proposal. `lower` and `upper` bound the uniform one."""

    method: Literal["importance"] = "importance"
    draws: Count = 10_000
    proposal: Literal["laplace", "prior", "uniform"] = "laplace"
    lower: Bounds | None = None
    upper: Bounds | None = None


class ExactInference(Strict):
    """Finite hypotheses, enumerated."""

    method: Literal["exact"] = "exact"


Inference = Annotated[
    LaplaceInference
    | MapInference
    | MetropolisInference
    | HmcInference
    | GridInference
    | ImportanceInference
    | ExactInference,
    Field(discriminator="method"),
    tagged("method", "laplace"),
]
