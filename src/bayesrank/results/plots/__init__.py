"""Plots of a ranking, on the caller's axes or in a file."""

import io
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesrank._support.errors import InputError, check_choice, check_count
from bayesrank._support.files import StrPath, atomic_write
from bayesrank.results.contents import Contents
from bayesrank.results.explain import Explanation
from bayesrank.results.heldout import Heldout
from bayesrank.results.plots import (
    calibration,
    classes,
    coefficients,
    curves,
    explanation,
    fewest,
    heatmap,
    importance,
    incidence,
    pairs,
    ranks,
    second,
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
    "calibration": calibration.draw_folds,
    "fewest": fewest.draw,
}
#: These draw a `Subject`, which comes from new rows.
_DRAW_SUBJECT: dict[str, Any] = {"explanation": explanation.draw, "calibration": calibration.draw}
_OF_MODEL = ("coefficients", "curves", "pairs", "incidence", "calibration", "explanation")
Subject = Explanation | Heldout | None
KINDS = tuple(_DRAW)
SECOND = "(second measure)"  # which only the report draws
# Without dates, one ranking always gives the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    ".png": {},
    ".svg": {"Date": None},
    ".pdf": {"CreationDate": None},
}
DOTS_AN_INCH = 200


def _draw(contents: Contents, kind: str, top: int | None, canvas: Canvas, subject: Subject) -> Any:
    if kind == SECOND:
        return second.draw(contents, canvas)
    check_choice("kind", kind, [*KINDS, "explanation"])
    top = None if top is None else check_count("top", top, 1)
    if kind in _OF_MODEL:
        canvas = replace(canvas, shows_ranks=contents.model is contents)
        contents = contents.model
    if subject is not None:
        if subject.kind != kind:
            raise InputError(f"What was given is for the plot {subject.kind!r}, not {kind!r}.")
        return _DRAW_SUBJECT[kind](contents, top, canvas, subject)
    if kind not in _DRAW:
        raise InputError("Give the row to explain, such as row=X.iloc[0].")
    if kind in ("coefficients", "curves", "pairs"):
        contents.require_coefficients(f"The plot of {kind}")
    return _DRAW[kind](contents, top, canvas)


def plot(
    contents: Contents,
    kind: str = "ranks",
    top: int | None = None,
    ax: Any = None,
    subject: Subject = None,
) -> Any:
    """Draw on `ax`, or on a new pyplot figure, and return the axes."""
    with drawing:
        axes = _draw(contents, kind, top, Canvas(ax, use_pyplot=True), subject)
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
    subject: Subject = None,
) -> bytes:
    """With `notes`, fonts are found for the text. Without, that is left to a browser."""
    stream = io.BytesIO()
    with rendering(for_browser=notes is None):
        canvas = Canvas(None, use_pyplot=False, is_narrow=is_narrow)
        figure = np.ravel(_draw(contents, kind, top, canvas, subject))[0].figure
        if notes is not None:
            notes += fit_fonts(figure)
        box = "tight" if is_narrow else None  # an axis's label can be wider than a phone
        figure.savefig(
            stream, format=suffix[1:], dpi=DOTS_AN_INCH, bbox_inches=box, metadata=_METADATA[suffix]
        )
    return stream.getvalue()


def write_plot(
    contents: Contents, kind: str, top: int | None, path: StrPath, subject: Subject = None
) -> list[str]:
    """Write a PNG, SVG or PDF file, as the ending of `path` says. Gives notes for the user."""
    suffix = Path(path).suffix.lower()
    check_choice("The ending of a plot's file", suffix, _METADATA)
    notes: list[str] = []
    picture = _rendered(contents, kind, top, suffix, notes, subject=subject)
    with atomic_write(path) as stream:
        stream.write(picture)
    return notes


def svg_for_browser(
    contents: Contents, kind: str, top: int | None = None, is_narrow: bool = False
) -> bytes:
    return _rendered(contents, kind, top, ".svg", None, is_narrow)
