"""Find or make the axes to draw on, with their titles, row labels and legend."""

import math
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank.results.plots.literal import LITERAL, add_legend, label_ticks

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#000000", "#56B4E9", "#D55E00")
BLUE = COLOURS[0]
GREY = "#595959"
FAINT = "#E4E4E4"
FONT_SIZE = 9.0
ROUND_STEPS = [1, 2, 5, 10]  # between ticks
WIDTH, NARROW_WIDTH = 8.5, 4.0  # inches
ROW_HEIGHT, PANEL_HEIGHT = 0.26, 2.2
LABEL, NARROW_LABEL = 44, 20  # letters on a line
TITLE, NARROW_TITLE = 100, 48
USUAL_ROWS, MOST_ROWS = 20, 100
MOST_PANELS = 24


def row_count(top: int | None, available: int) -> int:
    return min(top or USUAL_ROWS, MOST_ROWS, available)


@dataclass
class Canvas:
    given: Any  # axes, an array of them, or None
    use_pyplot: bool
    is_narrow: bool = False  # for a phone
    shows_ranks: bool = True  # not those of the model behind a ranking of modifiers

    def _wrapped(self, text: str, width: int) -> str:
        # A term's class follows a colon, which is a better place to break than mid-word.
        lines = re.sub(r":(?=\S)", ": ", text).split("\n")
        is_long = max(map(len, text.split("\n"))) > width
        return "\n".join(textwrap.fill(line, width) for line in lines) if is_long else text

    def _given_axes(self) -> list[Axes]:
        axes = list(np.ravel(self.given))
        if not axes or not all(isinstance(each, Axes) for each in axes):
            raise InputError(
                f"ax must be Matplotlib axes, not {type(self.given).__name__}. Make them with "
                "matplotlib.pyplot.subplots(), or leave ax out."
            )
        return axes

    def _figure(self, height: float) -> Figure:
        if not self.use_pyplot:
            return Figure((NARROW_WIDTH if self.is_narrow else WIDTH, height), layout="constrained")
        from matplotlib import pyplot

        return pyplot.figure(figsize=(WIDTH, height), layout="constrained")

    def rows(self, labels: Sequence[str], title: str) -> tuple[Axes, float]:
        """Axes with a row for each label, the first on top, and the font size that fits a row."""
        labels = [
            self._wrapped(label, NARROW_LABEL if self.is_narrow else LABEL) for label in labels
        ]
        title = self._wrapped(title, NARROW_TITLE if self.is_narrow else TITLE)
        if self.given is None:
            row = ROW_HEIGHT + 0.12 * max((label.count("\n") for label in labels), default=0)
            margin = 1.9 if self.is_narrow else 1.5
            height = margin + 0.2 * title.count("\n") + row * max(len(labels), 2)
            ax = self._figure(height).add_subplot()
            size = FONT_SIZE
        else:
            ax, *others = self._given_axes()
            if others:
                raise InputError(f"This plot needs one Axes, not {len(others) + 1}. Pass ax[0].")
            size = min(FONT_SIZE, 0.8 * 72 * ax.bbox.height / ax.figure.dpi / len(labels))
        label_ticks(ax.yaxis, labels, fontsize=size)
        ax.set_ylim(len(labels) - 0.5, -0.5)
        ax.tick_params(axis="y", length=0)
        ax.tick_params(axis="x", labelsize=FONT_SIZE)
        ax.spines[["top", "right", "left"]].set_visible(False)
        ax.set_axisbelow(True)
        if self.given is None:  # long names can leave the axes narrower than their title
            ax.figure.suptitle(title, fontsize=FONT_SIZE + 1, **LITERAL)
        else:
            ax.set_title(title, fontsize=FONT_SIZE + 1, **LITERAL)
        return ax, size

    def panel_count(self, top: int | None, usual: int, available: int) -> int:
        wanted = top or (usual if self.given is None else len(self._given_axes()))
        return min(wanted, MOST_PANELS, available)

    def panels(
        self, titles: Sequence[str], title: str, columns: int, height: float = PANEL_HEIGHT
    ) -> Array:
        """A flat array of axes. One given Axes is divided if it must hold several panels."""
        count = len(titles)
        columns = 1 if self.is_narrow else min(columns, len(titles))
        title = self._wrapped(title, NARROW_TITLE if self.is_narrow else TITLE)
        rows = math.ceil(count / columns)
        titles = list(titles)
        if self.given is None:
            figure = self._figure(0.9 + height * rows)
            figure.suptitle(title, fontsize=FONT_SIZE + 1, **LITERAL)
            grid = figure.add_gridspec(rows, columns, hspace=0.08, wspace=0.04)
            axes = [figure.add_subplot(grid[at]) for at in range(count)]
        else:
            axes = self._given_axes()
            titles[0] = "\n".join([*title.split("\n")[1:], titles[0]])  # keep the cautions
            place = axes[0].get_subplotspec()
            if len(axes) == 1 and count > 1 and place is not None:
                axes[0].set_axis_off()
                parts = place.subgridspec(rows, columns)
                axes = [axes[0].figure.add_subplot(parts[at]) for at in range(count)]
            if len(axes) < count:
                raise InputError(
                    f"{count} panels do not fit on {len(axes)} axes. Pass more, or lower top."
                )
        for ax, text in zip(axes, titles, strict=False):
            ax.set_title(text, fontsize=FONT_SIZE, **LITERAL)
            ax.tick_params(labelsize=FONT_SIZE - 1)
            ax.spines[["top", "right"]].set_visible(False)
        return np.array(axes[:count], object)

    def returned(self, panels: Array) -> Any:
        return self.given if isinstance(self.given, Axes) and len(panels) == 1 else panels

    def legend(self, ax: Axes, entries: Sequence[tuple[Any, str]], columns: int = 4) -> None:
        """Below a figure of our own, where it hides nothing, and inside the caller's axes."""
        handles = [handle for handle, _ in entries]
        labels = [label for _, label in entries]
        if self.given is None:
            add_legend(
                ax.figure,
                handles,
                labels,
                loc="outside lower center",
                ncols=1 if self.is_narrow else columns,
                frameon=False,
                fontsize=FONT_SIZE - 1,
            )
        else:
            add_legend(ax, handles, labels, loc="best", fontsize=FONT_SIZE - 2)
