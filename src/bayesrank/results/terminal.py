"""The ranking as a short table of text."""

import io
import math

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bayesrank._errors import counted
from bayesrank._text import number, printable
from bayesrank.results.contents import Contents

TOP = 20
BAR_WIDTH = 16
LOG_SCALE_ABOVE = 40  # ranks


def _bar(low: int, median: int, high: int, last: int, marks: str) -> str:
    scale = math.log if last > LOG_SCALE_ABOVE else lambda rank: rank - 1
    start, middle, end = (
        round((BAR_WIDTH - 1) * scale(rank) / scale(max(last, 2))) for rank in (low, median, high)
    )
    return "".join(marks[(start <= at <= end) + (at == middle)] for at in range(BAR_WIDTH))


def _heading(contents: Contents) -> str:
    facts, features = contents.facts, counted(len(contents.table), "feature")
    if facts.target is None:
        return f"{features} ranked from {counted(contents.draws.count, 'draw')}"
    return (
        f"{features} ranked for {printable(facts.target)} "
        f"({facts.n_rows:,} rows, {facts.family} family, {facts.prior} prior)"
    )


def as_text(contents: Contents, top: int = TOP, width: int = 100, unicode: bool = True) -> str:
    facts, shown = contents.facts, contents.table.head(top)
    ratio = next((name for name in shown if str(name).endswith("_ratio")), None)
    numbers = ["importance", *([ratio] if ratio else ["coef", "coef_sd"])]
    numbers = [name for name in numbers if shown[name].notna().any()]
    table = Table(box=box.SIMPLE_HEAD if unicode else None, show_edge=False, padding=(0, 1, 0, 0))
    table.add_column("rank", justify="right", no_wrap=True)
    table.add_column("feature", overflow="fold", max_width=40)
    table.add_column(f"{100 * facts.level:g}% ranks", justify="right", no_wrap=True)
    table.add_column("", no_wrap=True)
    for name in numbers + ["nonlinear"] * ("nonlinear" in shown):
        table.add_column(str(name), justify="right", no_wrap=True)
    last, marks, dash = int(shown["rank_high"].max()), *(("·━●", "–") if unicode else (".=o", "-"))
    for name, row in zip(shown.index, shown.to_dict("records"), strict=True):
        low, high = row["rank_low"], row["rank_high"]
        table.add_row(
            str(row["rank"]),
            Text(printable(name)),
            f"{low}{dash}{high}" if high > low else str(low),
            _bar(low, row["rank_median"], high, last, marks),
            *(number(row[column]) for column in numbers),
            *([f"{row['nonlinear']:.0%}"] if "nonlinear" in row else []),
        )
    page = io.StringIO()
    Console(file=page, width=width, color_system=None, force_jupyter=False).print(table)
    lines = [_heading(contents), "", *(line.rstrip() for line in page.getvalue().splitlines()), ""]
    scale = " on a log scale" if last > LOG_SCALE_ABOVE else ""
    lines.append(f"Bars run from rank 1 to {last:,}{scale}; {marks[2]} is the median rank.")
    if hidden := len(contents.table) - len(shown):
        lines.append(f"{counted(hidden, 'more feature')} not shown.")
    if facts.evidence is False:
        lines.append("There is no evidence that any feature matters: this order may be chance.")
    if not facts.converged:
        lines.append("The draws did not pass the convergence checks: see the notes.")
    return "\n".join(lines)
