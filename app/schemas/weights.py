"""A model's weights, in the units of the table."""

from pydantic import BaseModel, Field

from app.schemas.base import Notice


class Posterior(BaseModel):
    """Finite hypotheses have `likelihood` and `probability`; all other models, the rest."""

    model_id: str
    names: list[str]
    transform: str | None = Field(None, description="The scale of the target that weights are on.")
    mode: list[float | None] | None = None
    mean: list[float | None] | None = None
    sd: list[float | None] | None = None
    lower: list[float | None] | None = Field(
        None, description="Of the central interval at `level`."
    )
    upper: list[float | None] | None = None
    covariance: list[list[float | None]] | None = Field(
        None, description="Past 1,000 weights, without the effects of groups, which come last."
    )
    member_weights: list[float] = Field(description="The share of each member in predictions.")
    likelihood: list[float | None] | None = None
    log_likelihood: list[float | None] | None = Field(None, description="Null if ruled out.")
    probability: list[float] | None = None
    warnings: list[Notice]


class Draws(BaseModel):
    """Every array is indexed by chain, then by draw."""

    model_id: str
    names: list[str]
    draws: list[list[list[float | None]]] = Field(description="[chain][draw][weight].")
    log_weights: list[list[float | None]] | None = Field(
        description="The log of each draw's probability; null where all count alike."
    )
    noise_precision: list[list[float | None]] | None = Field(description="β; null for classes.")
    prior_precision: dict[str, list[list[float | None]]] = Field(description="α, by group.")
    warnings: list[Notice]
