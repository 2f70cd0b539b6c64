"""Parameters that many routes share."""

from typing import Annotated

from fastapi import Depends, Path, Query, Request

from app.services.context import Context


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


ContextDep = Annotated[Context, Depends(_context)]
DatasetId = Annotated[str, Path(description="As `POST /v1/datasets` gave it.")]
ModelId = Annotated[str, Path(description="As `POST /v1/models` gave it, or a name for it.")]
JobId = Annotated[str, Path(description="The `job_id` of a model.")]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items on a page.")]
Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]
Search = Annotated[
    str | None, Query(max_length=200, description="Words that must all occur, in any letter case.")
]
Wait = Annotated[
    float, Query(ge=0, le=300, description="The most seconds to wait for the job to end.")
]
