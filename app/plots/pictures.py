"""From a figure to the bytes of a picture."""

import io
import threading
from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure

from app.modelling.costs import Cost, need
from app.plots import dark
from app.plots.style import PIXELS_AN_INCH
from app.schemas.pictures import Theme
from app.settings import MIB
from core.stages import pulse

_METADATA = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "png": {"Software": None},
}
_SECONDS, _BYTES = 0.2, 24 * MIB
# Rendering shares Matplotlib's caches of fonts and text sizes, which are not safe across threads.
_DRAWING = threading.Lock()


def picture(draw: Callable[[], Figure], image_format: str, theme: Theme = "light") -> bytes:
    content = io.BytesIO()
    need(Cost("picture", _SECONDS, _BYTES))
    with np.errstate(all="ignore"):
        figure, metadata = draw(), _METADATA[image_format]
        pulse()
        with _DRAWING:
            if theme == "dark":
                dark.recolour(figure)
            figure.savefig(content, format=image_format, dpi=2 * PIXELS_AN_INCH, metadata=metadata)
    return content.getvalue()
