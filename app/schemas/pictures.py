"""How a question's answer is asked for as a picture."""

from typing import Literal

from pydantic import BaseModel, Field

Theme = Literal["light", "dark"]


class PictureOptions(BaseModel):
    format: Literal["svg", "png"] | None = Field(
        None, description="Answer with a picture. Overrides `Accept`."
    )
    width: int = Field(720, ge=300, le=1600, description="In CSS pixels; a PNG has twice as many.")
    theme: Theme = Field("light", description="`dark` is for a dark page.")
