"""The Taylor and Laplace approximation of an energy of one variable."""

from typing import Annotated

from pydantic import BaseModel, Field

from app.schemas.base import WHOLE, Notice, Strict
from app.schemas.inference import Bound


class ExpansionRequest(Strict):
    energy: str = Field(description="A formula of one variable.", examples=["x^4 - 7*x^2 + x"])
    lower: Bound = Field(-10, description="Where the search and the integral begin.")
    upper: Bound = Field(10, description="Where they end.")
    order: Annotated[int, Field(ge=0, le=12), WHOLE] = Field(2, description="The highest power.")


class Minimum(BaseModel):
    position: float
    energy: float | None


class Expansion(BaseModel):
    mode: float = Field(description="Where the energy is lowest.")
    coefficients: list[float | None] = Field(
        description="Of (x − mode)^k, from k = 0 to `order`: the kth derivative over k!."
    )
    second_derivative: float | None
    laplace_integral: float | None = Field(
        description="exp(−energy)·√(2π/second_derivative) at the mode; null if no Gaussian fits."
    )
    integral: float | None = Field(description="Of exp(−energy), from `lower` to `upper`.")
    log_laplace_integral: float | None
    log_integral: float | None
    minima: list[Minimum] = Field(description="The mode, then the next lowest local minima.")
    warnings: list[Notice]
