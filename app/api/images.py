"""Pictures as responses."""

from typing import Any, Literal

from fastapi import Request, Response

from app.api.responses import preferred

ImageFormat = Literal["svg", "png"]

_TYPES: dict[ImageFormat, str] = {"svg": "image/svg+xml", "png": "image/png"}
# A browser treats an SVG that is opened by itself as a page.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
}
_IMAGE = {"schema": {"type": "string", "format": "binary"}}

# For the `responses` of a route that can answer with a picture.
IMAGES: dict[int | str, dict[str, Any]] = {200: {"content": dict.fromkeys(_TYPES.values(), _IMAGE)}}


def accepted_image(request: Request, *before: str) -> ImageFormat | None:
    """The format that `Accept` asks for, unless it likes a media type in `before` as well."""
    accepted = preferred(request, (*before, *_TYPES.values()))
    return next((name for name, media in _TYPES.items() if media == accepted), None)


def image_response(image: bytes, image_format: ImageFormat) -> Response:
    return Response(image, media_type=_TYPES[image_format], headers=_HEADERS)
