"""Plots of a ranking, on the caller's axes or in a file."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from bayesrank._support.errors import check_choice, check_count
from bayesrank._support.files import StrPath, atomic_write
from bayesrank.results.contents import Contents
from bayesrank.results.plots import (
    classes,
    coefficients,
    curves,
    heatmap,
    importance,
    incidence,
    pairs,
    ranks,
    signals,
    traces,
)
from bayesrank.results.plots.canvas import Canvas
from bayesrank.results.plots.fonts import fit_fonts
from bayesrank.results.plots.settings import drawing, rendering

_DRAW = {
    "ranks": ranks.draw,
    "importance": importance.draw,
    "heatmap": heatmap.draw,
    "coefficients": coefficients.draw,
    "curves": curves.draw,
    "pairs": pairs.draw,
    "traces": traces.draw,
    "signals": signals.draw,
    "classes": classes.draw,
    "incidence": incidence.draw,
}
KINDS = tuple(_DRAW)
# Without dates, one ranking always gives the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    ".png": {},
    ".svg": {"Date": None},
    ".pdf": {"CreationDate": None},
}
DOTS_AN_INCH = 200


def _draw(contents: Contents, kind: str, top: int | None, canvas: Canvas) -> Any:
    check_choice("kind", kind, KINDS)
    if kind in ("coefficients", "curves", "pairs"):
        contents.require_coefficients(f"The plot of {kind}")
    return _DRAW[kind](contents, None if top is None else check_count("top", top, 1), canvas)


def plot(contents: Contents, kind: str = "ranks", top: int | None = None, ax: Any = None) -> Any:
    """Draw on `ax`, or on a new pyplot figure, and return the axes."""
    with drawing:
        axes = _draw(contents, kind, top, Canvas(ax, use_pyplot=True))
        notes = fit_fonts(np.ravel(axes)[0].figure)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    return axes


def _rendered(
    contents: Contents,
    kind: str,
    top: int | None,
    suffix: str,
    notes: list[str] | None,
    is_narrow: bool = False,
) -> bytes:
    """With `notes`, fonts are found for the text. Without, that is left to a browser."""
    stream = io.BytesIO()
    with rendering(for_browser=notes is None):
        canvas = Canvas(None, use_pyplot=False, is_narrow=is_narrow)
        figure = np.ravel(_draw(contents, kind, top, canvas))[0].figure
        if notes is not None:
            notes += fit_fonts(figure)
        box = "tight" if is_narrow else None  # an axis's label can be wider than a phone
        figure.savefig(
            stream, format=suffix[1:], dpi=DOTS_AN_INCH, bbox_inches=box, metadata=_METADATA[suffix]
        )
    return stream.getvalue()


def write_plot(contents: Contents, kind: str, top: int | None, path: StrPath) -> list[str]:
    """Write a PNG, SVG or PDF file, as the ending of `path` says. Gives notes for the user."""
    suffix = Path(path).suffix.lower()
    check_choice("The ending of a plot's file", suffix, _METADATA)
    notes: list[str] = []
    picture = _rendered(contents, kind, top, suffix, notes)
    with atomic_write(path) as stream:
        stream.write(picture)
    return notes


def svg_for_browser(
    contents: Contents, kind: str, top: int | None = None, is_narrow: bool = False
) -> bytes:
    return _rendered(contents, kind, top, ".svg", None, is_narrow)
