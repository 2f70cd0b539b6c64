"""The look that all plots share. Colours are Okabe and Ito's, and never the only cue."""

import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

BLUE, ORANGE, VERMILION = "#0072b2", "#e69f00", "#d55e00"
NAVY, SKY, MIST = "#063b5e", "#7db8de", "#d9eaf6"
INK, GREY, SILVER, GRID = "#1c2530", "#566270", "#c5ccd4", "#edf0f3"
COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9", VERMILION, "#333333")
MARKERS = ("o", "^", "s", "D", "v", "P", "X")
DASHES = ("-", (0, (5, 2)), (0, (1, 1.2)), (0, (6, 2, 1, 2)), (0, (9, 3)), (0, (2, 3)), "-")
PIXELS_AN_INCH = 96
NARROW = 560

# Set once and never changed, since rcParams are shared by all threads.
matplotlib.rcdefaults()
matplotlib.rcParams.update(
    {
        "text.parse_math": False,  # a `$` in a column's name is a dollar sign
        "svg.fonttype": "none",
        "svg.hashsalt": "errorbar",
        "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
        "font.size": 9.5,
        "text.color": INK,
        "axes.edgecolor": SILVER,
        "axes.labelcolor": INK,
        "axes.titlesize": 9.5,
        "axes.titlelocation": "left",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.grid": True,
        "axes.formatter.limits": (-4, 7),
        "grid.color": GRID,
        "xtick.color": SILVER,
        "ytick.color": SILVER,
        "xtick.labelcolor": GREY,
        "ytick.labelcolor": GREY,
        "xtick.labelsize": 9,
        "ytick.labelsize": 9,
        "legend.fontsize": 9,
        "legend.frameon": False,
        "date.converter": "concise",
    }
)
# An SVG is drawn with the viewer's fonts. In a PNG, a letter that DejaVu lacks shows as a box.
warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from font")
warnings.filterwarnings("ignore", r"Matplotlib currently does not support \w+ natively")


def short(text: str, most: int = 32) -> str:
    """A user's text on one line, without the characters that XML cannot hold."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    # The end of a name is often its unit, or all that tells it from the next.
    tail = most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


def sheet(
    width: int, title: str, note: str, panels: int = 1, *, height: int = 0, stacked: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure with a heading. Panels stand side by side where there is room.

    `height` is that of one panel, in pixels.
    """
    stacked = stacked or width < NARROW
    heading = textwrap.wrap(title, (width - 16) // 10)
    lines = textwrap.wrap(note, int((width - 16) / 6.6))
    header = 12 + 21 * len(heading) + 16 * len(lines)
    height = height or max(300, min(480, int(0.53 * width)))
    total = header + height * (panels if stacked else 1)
    figure = Figure(
        figsize=(width / PIXELS_AN_INCH, total / PIXELS_AN_INCH),
        layout=ConstrainedLayoutEngine(rect=(0, 0, 1, 1 - header / total), w_pad=0.08, h_pad=0.06),
    )
    left = 8 / width
    figure.text(left, 1 - 8 / total, "\n".join(heading), va="top", size=12, weight="bold")
    below = 1 - (10 + 21 * len(heading)) / total
    figure.text(left, below, "\n".join(lines), va="top", size=9, color=GREY, linespacing=1.3)
    shape = (panels, 1) if stacked else (1, panels)
    return figure, list(figure.subplots(*shape, squeeze=False).ravel())


def legend(figure: Figure, entries: Sequence[tuple[Any, str]]) -> None:
    """Pairs of an artist and its label, under the panels, in as many columns as fit."""
    handles, labels = zip(*entries, strict=True)
    widths = sorted((50 + 6.6 * len(label) for label in labels), reverse=True)
    room = figure.get_figwidth() * PIXELS_AN_INCH
    columns = max(1, sum(sum(widths[: n + 1]) <= room for n in range(len(widths))))
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, columnspacing=1.4)


def dots(count: int, colour: str = INK) -> dict[str, Any]:
    """How to scatter this many rows so that they hide neither the model nor one another."""
    size, alpha = (17, 0.8) if count <= 200 else (10, 0.55) if count <= 700 else (6, 0.4)
    edge = 0.5 if count <= 700 else 0
    return {"s": size, "alpha": alpha, "color": colour, "edgecolors": "white", "linewidths": edge}
