"""What each leading pair does: one side's effect, at a few values of the other."""

from typing import Any, NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank.results.contents import Contents
from bayesrank.results.plots import wording
from bayesrank.results.plots.canvas import COLOURS, FONT_SIZE, GREY, Canvas
from bayesrank.results.plots.curves import DASHES
from bayesrank.results.plots.estimates import class_count, coefficient_count
from bayesrank.results.plots.literal import LITERAL, add_legend, label_ticks
from bayesrank.terms.encoder import Encoder
from bayesrank.terms.term import Pair

USUAL_PANELS = 4
MOST_LINES = 4
MOST_LEVELS = 12
POINTS = 41


class Side(NamedTuple):
    column: int
    values: Array  # or codes
    labels: list[str] | None  # of the levels


def sides_of(encoder: Encoder, pair: Pair) -> list[Side]:
    sides = []
    for (j,), values in zip(pair.sides, pair.values, strict=True):
        levels = encoder.expansions[j].levels if j in encoder.expansions else None
        sides.append(Side(j, np.array(values or range(len(levels or ())), float), levels))
    return sides


def few_values(side: Side) -> Side:
    """Its first levels, or a low, a middle and a high value.

    Rarer values are left out if others remain, as no row may have them with the other side's.
    """
    values = np.unique(side.values)
    if not side.labels:
        usual = np.unique(np.quantile(side.values, [1 / 12, 0.5, 11 / 12], method="nearest"))
        if len(values) > MOST_LINES:
            values = usual
        elif len(usual) > 1:
            values = values[(values >= usual[0]) & (values <= usual[-1])]
    return side._replace(values=values[: len(COLOURS)])


def _sides(encoder: Encoder, pair: Pair) -> tuple[Side, Side]:
    """The one with more values goes along the axis, and the other gets a line for a few of its."""
    along, across = sorted(sides_of(encoder, pair), key=lambda side: -len(np.unique(side.values)))
    grid = np.unique(along.values)
    if not along.labels and len(grid) > MOST_LINES:
        grid = np.linspace(grid[0], grid[-1], POINTS)
    return along._replace(values=grid[:MOST_LEVELS] if along.labels else grid), few_values(across)


def joint_effect(contents: Contents, pair: Pair, along: Side, across: Side) -> tuple[Array, int]:
    """The (draw, line, point) joint effect, and the class for which it varies most."""
    assert contents.predictor is not None
    encoder = contents.predictor.encoder
    count = coefficient_count(contents)
    grids = np.meshgrid(along.values, across.values)
    both = encoder.of_columns(set(pair.columns))
    values = {along.column: grids[0].ravel(), across.column: grids[1].ravel()}
    terms = both.held
    points = both.terms_at(values, values, grids[0].size)
    means = contents.predictor.means.reshape(-1, count)[pair.terms, : class_count(contents)]
    k = int((points[:, both.places(pair.terms)] @ means).var(axis=0).argmax())
    coefs = contents.term_draws(terms * count + k)
    assert coefs is not None
    heights = coefs.reshape(-1, len(terms)) @ points.T
    return heights.reshape(-1, *grids[0].shape), k


def drawable(contents: Contents) -> list[int]:
    """The pairs of two single columns whose draws were kept: the best or the surest first."""
    if contents.predictor is None:
        return []
    encoder = contents.predictor.encoder
    places = {}
    for at, pair in enumerate(encoder.pairs):
        terms = np.array([*encoder.terms_of(pair.columns), *pair.terms])
        terms *= coefficient_count(contents)
        owners = contents.terms.feature[terms]
        is_kept = np.isin(owners[owners >= 0], contents.draws.tracked).all()
        if len(pair.columns) == 2 and is_kept and not pair.is_doubtful:
            places[at] = list(contents.table.index).index(pair.name) if pair.is_ranked else at
    return sorted(places, key=lambda at: places[at])


def _panel(contents: Contents, at: int, ax: Any) -> None:
    assert contents.predictor is not None
    facts = contents.facts
    encoder = contents.predictor.encoder
    along, across = _sides(encoder, encoder.pairs[at])
    names = encoder.columns
    heights, k = joint_effect(contents, encoder.pairs[at], along, across)
    tail = (1 - facts.level) / 2
    means = heights.mean(axis=0)
    lows, highs = np.quantile(heights, [tail, 1 - tail], axis=0)
    ax.axhline(0, color=GREY, linewidth=0.6)
    lines = []
    for line, (mean, low, high) in enumerate(zip(means, lows, highs, strict=True)):
        style = {"color": COLOURS[line], "linestyle": DASHES[line % len(DASHES)]}
        if len(along.values) == POINTS:
            ax.fill_between(along.values, low, high, color=COLOURS[line], alpha=0.18, linewidth=0)
            lines += ax.plot(along.values, mean, **style)
        else:
            places = np.arange(len(mean)) + 0.06 * (line - (len(means) - 1) / 2)
            ax.vlines(places, low, high, color=COLOURS[line])
            lines += ax.plot(places, mean, marker="o", markersize=4, **style)
    if len(along.values) != POINTS:
        slanted = {"rotation": 30, "ha": "right"} if len(along.values) > MOST_LINES else {}
        label_ticks(ax.xaxis, labels_of(along), **slanted)
    labels = [f"{wording.short(names[across.column], 30)} = {each}" for each in labels_of(across)]
    add_legend(ax, lines, labels, fontsize=FONT_SIZE - 2, framealpha=0.7)
    ax.set_xlabel(wording.short(names[along.column], 48), fontsize=FONT_SIZE, **LITERAL)
    scale = wording.predictor_scale(facts, 14)
    if class_count(contents) > 1:
        scale = f"the log odds of {wording.short((facts.classes or [])[k], 14)}"
    ax.set_ylabel(f"Joint effect on\n{scale}", fontsize=FONT_SIZE - 1, **LITERAL)


def labels_of(side: Side) -> list[str]:
    if side.labels:
        return wording.short_names([side.labels[int(code)] for code in side.values], 30)
    return wording.rounded(side.values, np.diff(np.unique(side.values)).min(initial=100))


def draw(contents: Contents, top: int | None, canvas: Canvas) -> Any:
    available = drawable(contents)
    if not available:
        raise InputError(
            "This ranking has no pair of two columns to draw. To fit one, name it in interactions "
            "(--pair). Or plot 'coefficients'."
        )
    assert contents.predictor is not None
    pairs = contents.predictor.encoder.pairs
    shown = available[: canvas.panel_count(top, USUAL_PANELS, len(available))]
    extent = f": {len(shown)} of {len(pairs):,}" if len(shown) < len(pairs) else ""
    level = wording.percent(contents.facts.level)
    title = [f"Pairs with their main effects, and pointwise {level} intervals{extent}"]
    names = [pairs[at].name for at in shown]
    ranks = contents.table["rank"].to_dict() if canvas.shows_ranks else {}
    titles = [(f"Rank {ranks[n]:,}: " if n in ranks else "") + wording.short(n, 60) for n in names]
    panels = canvas.panels(titles, "\n".join(title + wording.cautions(contents.facts)), 2)
    for ax, at in zip(panels, shown, strict=True):
        _panel(contents, at, ax)
    return canvas.returned(panels)
