"""The figures. They are plain Figure objects, so no window or global state is involved."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from bayesrank.experiments._designs import FUNCTIONS
from bayesrank.experiments._methods import LABELS, OURS
from bayesrank.experiments._simulation import FEATURES, ROWS, SNRS

# Okabe and Ito's colours. Labels and marker shapes say the same without them.
_BLUE = "#0072B2"
_SKY = "#56B4E9"
_ORANGE = "#E69F00"
_VERMILION = "#D55E00"
_GREY = "#D9D9D9"
_MARKS = ((_BLUE, "o"), (_SKY, "s"), (_VERMILION, "^"), (_ORANGE, "v"), ("black", "x"))
_MOST_FEATURES = 15


def box_plots(scores: pd.DataFrame) -> Figure:
    """TopX of every method, with a panel for each function and SNR."""
    methods = list(scores["method"].unique())
    ours = {name for method in OURS for name in method.labels}
    figure = Figure(figsize=(11, 2.2 + 0.52 * len(methods)), layout="constrained")
    panels = figure.subplots(len(SNRS), len(FUNCTIONS), sharex=True, sharey=True)
    for (row, column), axes in np.ndenumerate(panels):
        function, snr = FUNCTIONS[column], SNRS[row]
        setting = scores[(scores["function"] == function) & (scores["snr"] == snr)]
        for position, method in enumerate(methods):
            values = setting.loc[setting["method"] == method, "top_x"].to_numpy()
            low, median, high = np.percentile(values, [25, 50, 75])
            reach = 1.5 * (high - low)
            inside = (values >= low - reach) & (values <= high + reach)
            whiskers = min(low, values[inside].min()), max(high, values[inside].max())
            colour = _SKY if method in ours else _GREY
            # Drawn by hand: Axes.boxplot changed how it is turned sideways in Matplotlib 3.10.
            axes.hlines(position, *whiskers, color="0.25", linewidth=0.9, zorder=1)
            axes.barh(position, high - low, 0.62, low, color=colour, edgecolor="0.25", zorder=2)
            axes.vlines(median, position - 0.31, position + 0.31, color="black", linewidth=2.2)
            outliers = values[~inside]
            axes.plot(outliers, np.full(outliers.size, position), ".", color="0.35", markersize=4)
        best = axes.axvline(
            setting["true_features"].iloc[0], color=_VERMILION, linestyle=":", zorder=0.5
        )
        axes.set(title=f"Function {function}, SNR {snr}", xlim=(0, FEATURES + 2))
        axes.set_yticks(range(len(methods)), [LABELS[method] for method in methods])
        axes.set_ylim(len(methods) - 0.4, -0.6)
        axes.grid(axis="x", color="0.92")
        axes.set_axisbelow(True)
    panels[-1, 1].set_xlabel("TopX: the worst rank of a true feature (lower is better)")
    figure.suptitle(
        f"n = {ROWS}, p = {FEATURES}; data sets in each panel: {scores['replicate'].nunique()}"
    )
    figure.legend(
        [Patch(facecolor=colour, edgecolor="0.25") for colour in (_SKY, _GREY)] + [best],
        ["bayesrank", "Other methods", "Best possible"],
        loc="outside lower center",
        ncols=3,
        frameon=False,
    )
    return figure


def rank_comparison(ranks: pd.DataFrame, title: str) -> Figure:
    """The first method's best features, with every method's rank and interval for them."""
    by_method = {
        str(name): table.set_index("feature") for name, table in ranks.groupby("method", sort=False)
    }
    features = next(iter(by_method.values())).index
    shown = features[:_MOST_FEATURES]
    figure = Figure(figsize=(8, 1.8 + 0.55 * len(shown)), layout="constrained")
    axes = figure.subplots()
    offsets = np.linspace(-0.32, 0.32, len(by_method))
    for (name, table), offset, (colour, marker) in zip(
        by_method.items(), offsets, _MARKS, strict=False
    ):
        rows = table.loc[shown]
        heights = np.arange(len(shown)) + offset
        if rows["rank_low"].notna().all():
            ends = rows[["rank_low", "rank_high"]].to_numpy(float).T
            axes.hlines(heights, ends[0], ends[1], color=colour, linewidth=1.6)
        label = LABELS[name] + ("" if rows["converged"].all() else " (NOT CONVERGED)")
        axes.plot(rows["rank"], heights, marker, color=colour, markersize=5, label=label)
    for stripe in range(0, len(shown), 2):
        axes.axhspan(stripe - 0.5, stripe + 0.5, color="0.95", zorder=0)
    axes.set_yticks(range(len(shown)), list(shown))
    if len(shown) < len(features):
        title = f"{title}: the first {len(shown)} of {len(features)} features"
    axes.set(title=title, xlabel="Rank, with its 95% interval", ylim=(len(shown) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure
