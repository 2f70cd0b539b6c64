"""Pictures and reports, which a notebook shows inline."""

import html
import os
from collections.abc import Callable
from pathlib import Path

IMAGE_TYPES = {".svg": "image/svg+xml", ".png": "image/png"}


class Picture:
    """A plot. `svg` is its text."""

    def __init__(self, draw: Callable[[str], bytes]) -> None:
        self._draw = draw
        self.svg = draw(IMAGE_TYPES[".svg"]).decode()

    def png(self) -> bytes:
        """Have the service draw it again, as PNG."""
        return self._draw(IMAGE_TYPES[".png"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a file that ends in .svg or .png."""
        file = Path(path).expanduser()
        if (suffix := file.suffix.lower()) not in IMAGE_TYPES:
            raise ValueError("A picture is saved to a file that ends in .svg or .png.")
        file.write_bytes(self.png() if suffix == ".png" else self.svg.encode())

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return "<Picture: a notebook shows it; .save('plot.png') writes it>"


class Report:
    """A model's report. `html` is the whole page, which needs no other file."""

    def __init__(self, html: str) -> None:
        self.html = html

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a file."""
        Path(path).expanduser().write_bytes(self.html.encode())

    def _repr_html_(self) -> str:
        # In a frame, its styles stay out of the notebook's.
        style = "width: 100%; height: 80vh; min-height: 40em; border: 0; background: white"
        page = html.escape(self.html)
        return f'<iframe title="Report" sandbox style="{style}" srcdoc="{page}"></iframe>'

    def __repr__(self) -> str:
        return "<Report: a notebook shows it; .save('report.html') writes it>"
