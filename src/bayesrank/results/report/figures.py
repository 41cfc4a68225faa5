"""The report's plots, with their captions."""

import base64
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from bayesrank.results.contents import Contents
from bayesrank.results.plots import SECOND, curves, pairs, svg_for_browser
from bayesrank.results.plots.canvas import USUAL_ROWS

NARROW_TOP = {"heatmap": 6, "traces": 2}
CAPTIONS = {
    "signals": (
        "Rank intervals of signals",
        "Each row is a set of correlated features, named after its likeliest member. The set's "
        "rank can be sure even where no member's is.",
    ),
    "ranks": (
        "Rank intervals",
        "How far each feature's rank varies between draws. A long bar means an uncertain place.",
    ),
    "importance": ("Importance", "Each feature's share, with its interval."),
    SECOND: ("A second measure", "The leaders by the second measure, which can order them."),
    "fewest": (
        "The fewest features",
        "Features in the order in which they best rebuild the fit. It can differ from the table's, "
        "since leaders can overlap or need each other.",
    ),
    "calibration": (
        "Calibration",
        "Held-out rows, grouped by their prediction. Points on the diagonal were predicted well.",
    ),
    "classes": (
        "What marks each class",
        "Each class's first features, by their effect on its odds against its rivals.",
    ),
    "heatmap": (
        "Probability of each rank",
        "The percentage of draws in which a feature took each rank. Cells under 1% have no number.",
    ),
    "coefficients": (
        "Effects",
        "Round dots are for one standard deviation of a feature, so they can be compared. Squares "
        "compare a level with its reference, named after “vs”. Printed numbers are for one unit or "
        "one level. All hold the other features fixed, and are pulled towards zero by the prior.",
    ),
    "curves": (
        "Effect curves",
        "Each variable's effect over its observed range, relative to its average effect, with the "
        "other features held fixed. The panels share one vertical scale.",
    ),
    "pairs": (
        "Interactions",
        "What two columns do together, main effects included, with the other features held fixed. "
        "Without an interaction, the lines of a panel would be parallel.",
    ),
    "traces": (
        "Traces",
        "Chains that agree overlap in one band. One that drifts or sits apart has not converged.",
    ),
}


class Picture(NamedTuple):
    title: str
    caption: str
    source: Markup
    narrow_source: Markup


def _source(contents: Contents, kind: str, is_narrow: bool) -> Markup:
    top = NARROW_TOP.get(kind) if is_narrow else None
    if kind == "curves":  # every curve that the plot of effects points to
        pointed_to = np.isin(contents.curves.feature, contents.order[:USUAL_ROWS]).sum()
        top = max(int(pointed_to), curves.USUAL_PANELS)
    encoded = base64.b64encode(svg_for_browser(contents, kind, top, is_narrow)).decode()
    return Markup(f"data:image/svg+xml;base64,{encoded}")


def figures(contents: Contents, has_signals: bool) -> list[Picture]:
    has_order = len(contents.table) > 1
    wanted = {
        "signals": has_signals,
        "ranks": has_order,
        "importance": has_order,
        SECOND: contents.facts.fallback is not None,
        "fewest": contents.fewest is not None and len(contents.table) > 2,
        "calibration": contents.model.calibration is not None
        and bool(contents.model.calibration.size),
        "classes": contents.class_ranks is not None,
        "heatmap": has_order,
        "coefficients": contents.facts.has_coefficients
        and (
            bool(contents.terms.is_added.any())
            or not np.isin(contents.order[:USUAL_ROWS], contents.curves.feature).all()
        ),
        "curves": len(curves.drawable(contents)) > 0,
        "pairs": len(pairs.drawable(contents.model)) > 0,
        "traces": not contents.facts.exact and contents.draws.count > 1,
    }
    pictures = []
    for kind in filter(wanted.get, CAPTIONS):
        title, caption = CAPTIONS[kind]
        if kind == "traces" and contents.facts.imputations > 1:
            caption += " All may shift together at a new imputation, which is no fault."
        wide, narrow = (_source(contents, kind, is_narrow) for is_narrow in (False, True))
        pictures.append(Picture(title, caption, wide, narrow))
    return pictures
