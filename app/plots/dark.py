"""The dark theme. Matplotlib's settings are shared by all threads, so a figure is drawn in the
light theme and then recoloured."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import Collection
from matplotlib.colors import Colormap, ListedColormap, to_hex, to_rgb, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.typing import ColorType

from app.plots import style
from core.values import Array

PAPER = "#1a212a"
# Okabe and Ito's other colours show well on both papers.
_COLOURS = {
    "#ffffff": PAPER,
    "#000000": "#e4e9ef",
    style.INK: "#e4e9ef",
    style.GREY: "#a0acba",
    style.SILVER: "#4d5967",
    style.GRID: "#272f3a",
    style.NAVY: "#c4e3fa",
    style.SKY: "#2f6d99",
    style.MIST: "#213b50",
    style.BLUE: "#3d9be0",
    style.COLOURS[4]: "#a5dcf7",
    style.COLOURS[6]: "#cccccc",
}


def recolour(figure: Figure) -> None:
    # An artist can be reached twice, and ticks that are made later copy the first.
    for artist in set(figure.findobj()):
        _recolour(artist)


def _recolour(artist: Artist) -> None:
    if isinstance(artist, Text):
        artist.set_color(_swapped(artist.get_color()))
    elif isinstance(artist, Line2D):
        line, face = artist.get_color(), artist.get_markerfacecolor()
        edge = artist.get_markeredgecolor()
        artist.set(color=_swapped(line), mfc=_swapped(face), mec=_swapped(edge))
    elif isinstance(artist, Patch):
        artist.set(fc=_swapped(artist.get_facecolor()), ec=_swapped(artist.get_edgecolor()))
    elif isinstance(artist, AxesImage) and (rgb := np.asarray(artist.get_array())).ndim == 3:
        artist.set_data(_tinted(rgb))
    elif isinstance(artist, AxesImage | Collection) and artist.get_array() is not None:
        artist.set_cmap(_scale(artist.get_cmap()))
    elif isinstance(artist, Collection):
        faces, edges = to_rgba_array(artist.get_facecolor()), to_rgba_array(artist.get_edgecolor())
        artist.set(facecolor=[*map(_swapped, faces)], edgecolor=[*map(_swapped, edges)])


def _scale(light: Colormap) -> Colormap:
    """Contour lines list their colours. A surface has a smooth scale of tints."""
    colours = light(np.arange(light.N))
    if isinstance(light, ListedColormap):
        return ListedColormap([_swapped(tuple(colour)) for colour in colours])
    return ListedColormap(_tinted(colours[:, :3]))


def _swapped(colour: ColorType) -> ColorType:
    (rgba,) = to_rgba_array([colour])
    if not rgba[3] or (dark := _COLOURS.get(to_hex(rgba))) is None:
        return colour
    return dark if rgba[3] == 1 else (dark, rgba[3])


def _tinted(rgb: Array) -> Array:
    """(..., 3) tints of white paper as the same tints of the dark: their white becomes `PAPER`."""
    return np.asarray(rgb - rgb.min(axis=-1, keepdims=True) * (1 - np.array(to_rgb(PAPER))))
