"""Pictures of a model."""

from typing import Literal

from pydantic import BaseModel, Field

from app.schemas.pictures import Theme

MOST_WEIGHTS = 6
PlotKind = Literal["fit", "calibration", "residuals", "relevance", "trace", "posterior"]


class PlotOptions(BaseModel):
    feature: list[str] = Field(
        [],
        max_length=2,
        description="For `fit` and `residuals`: the feature to plot along; for classes, up to two. "
        "By default `fit` takes the most relevant.",
    )
    weight: list[str] = Field(
        [], max_length=MOST_WEIGHTS, description="For `posterior` and `trace`: weights, by name."
    )
    member: int | None = Field(None, ge=0, description="For `posterior`: which Laplace mode.")
    dataset_id: str | None = Field(
        None,
        max_length=100,
        description="For `fit`, `calibration` and `residuals`: rows to show in place of the "
        "training rows.",
    )
    width: int = Field(720, ge=300, le=1600, description="In CSS pixels; a PNG has twice as many.")
    format: Literal["svg", "png"] | None = Field(None, description="Overrides `Accept`.")
    theme: Theme = Field("light", description="`dark` is for a dark page.")
