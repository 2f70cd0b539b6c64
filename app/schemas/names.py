"""Names for models."""

from datetime import datetime

from pydantic import BaseModel, Field

from app.schemas.base import Id, Page, Strict


class NameRequest(Strict):
    model_id: Id = Field(description="A model that has succeeded: its id, or another of its names.")


class Tenure(BaseModel):
    model_id: str
    since: datetime


class ModelName(BaseModel):
    name: str
    model_id: str
    history: list[Tenure] = Field(
        description="The last 1,000 switches, newest first. The first is the present model."
    )


class NamePage(Page):
    items: list[ModelName]
