"""From a figure to the bytes of a picture."""

import io
import threading
from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure

from app.plots.style import PIXELS_AN_INCH

_METADATA = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "png": {"Software": None},
}
# Figures share Matplotlib's caches of fonts and text sizes, which are not safe across threads.
_DRAWING = threading.Lock()


def picture(draw: Callable[[], Figure], image_format: str) -> bytes:
    content = io.BytesIO()
    with _DRAWING, np.errstate(all="ignore"):
        metadata = _METADATA[image_format]
        draw().savefig(content, format=image_format, dpi=2 * PIXELS_AN_INCH, metadata=metadata)
    return content.getvalue()
