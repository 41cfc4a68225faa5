"""Put users' text on a plot as text. Matplotlib would read $ as mathematics, and hide _names."""

from collections.abc import Sequence
from typing import Any

from matplotlib.ticker import FixedFormatter

#: For every title, axis label and annotation that may hold a name.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


class _LiteralLabels(FixedFormatter):
    """Ticks are made anew when a caller restyles an axis, so each drawing must mark them again."""

    def format_ticks(self, values: Any) -> list[str]:
        own: Any = self.axis
        is_x = own is own.axes.xaxis
        sharing = own.axes.get_shared_x_axes() if is_x else own.axes.get_shared_y_axes()
        for ax in sharing.get_siblings(own.axes):
            for tick in (ax.xaxis if is_x else ax.yaxis).get_major_ticks(len(values)):
                for label in (tick.label1, tick.label2):
                    if label.get_parse_math() or label.get_usetex():
                        label.set(**LITERAL)
        return super().format_ticks(values)


def label_ticks(axis: Any, labels: Sequence[str], **style: Any) -> None:
    """A tick at 0, 1, 2 and so on, for each label."""
    axis.set_ticks(range(len(labels)), labels, **LITERAL, **style)
    axis.set_major_formatter(_LiteralLabels(labels))


def add_legend(owner: Any, handles: Sequence[Any], labels: Sequence[str], **style: Any) -> None:
    """On axes or a figure."""
    legend = owner.legend(handles, ["-"] * len(handles), **style)
    # Set afterwards, since Matplotlib drops labels that start with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL)
