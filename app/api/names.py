"""Routes for the names of models."""

from typing import Annotated

from fastapi import Path

from app.api.parameters import ContextDep, Cursor, Limit
from app.api.routing import make_router
from app.schemas.names import ModelName, NamePage, NameRequest
from app.services import names

router = make_router("names")

Name = Annotated[str, Path(description="Up to 100 letters, digits and marks among `_ - . @ : +`.")]


@router.put("/names/{name}")
def put_name(name: Name, body: NameRequest, context: ContextDep) -> ModelName:
    """Point a name at a model. The name then stands for the model's id, on every route.

    A switch is atomic, and holds on every replica once it is answered. To go back, send an earlier
    id from `history`.
    """
    return names.put(context, name, body.model_id)


@router.get("/names")
def list_names(context: ContextDep, limit: Limit = 50, cursor: Cursor = None) -> NamePage:
    """List the names, newest first."""
    return names.page(context, limit, cursor)


@router.get("/names/{name}")
def get_name(name: Name, context: ContextDep) -> ModelName:
    """Say which model a name stands for, and which it stood for before."""
    return names.get(context, name)


@router.delete("/names/{name}", status_code=204)
def delete_name(name: Name, context: ContextDep) -> None:
    """Delete a name with its history. Its model stays."""
    names.delete(context, name)
