"""The ranking as a short table of text."""

import io
import math

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bayesrank._support.errors import counted
from bayesrank._support.notes import DEPENDENCE, REMOVALS
from bayesrank._support.text import number, printable
from bayesrank.results.classes import markers
from bayesrank.results.contents import Contents
from bayesrank.results.empty_shortlist import why_empty
from bayesrank.results.findings import clearest_levels
from bayesrank.results.fit_line import fit_line, model_name
from bayesrank.results.portions import as_percent, portions
from bayesrank.results.ratios import coefficient_intervals, has_steps, ratio_column, readable
from bayesrank.results.row_effects import average_effect_sentences
from bayesrank.results.signals import leading_signals

TOP = 20
BAR_WIDTH, ADDED_WIDTH = 16, 20
RANKS_WIDTH, WHOLE_NAME = 22, 24  # the rank and interval columns together, and a name never folded
LOG_SCALE_ABOVE = 40  # ranks
MOST_MEMBERS, MOST_REMOVALS = 3, 30


def rank_bar(low: int, median: int, high: int, last: int, marks: str = "·━●") -> str:
    scale = math.log if last > LOG_SCALE_ABOVE else lambda rank: rank - 1
    start, middle, end = (
        round((BAR_WIDTH - 1) * scale(rank) / scale(max(last, 2))) for rank in (low, median, high)
    )
    return "".join(marks[(start <= at <= end) + (at == middle)] for at in range(BAR_WIDTH))


def _heading(contents: Contents) -> str:
    facts, features = contents.facts, counted(len(contents.table), "feature")
    if facts.target is None:
        return f"{features} ranked from {counted(contents.draws.count, 'draw')}"
    target = facts.target if facts.positive is None else f"{facts.target} = {facts.positive}"
    model = model_name(facts)
    if facts.modifiers_of is not None:
        target = f"how they change the effect of {facts.modifiers_of} on {target}"
    return f"{features} ranked for {printable(target)} ({facts.n_rows:,} rows, {model})"


def _figures(contents: Contents, shown: pd.DataFrame, dash: str) -> dict[str, list[str]]:
    """The columns after the bar."""
    measure, interval = contents.facts.importance, f"{100 * contents.facts.level:g}% interval"
    shares, lows, highs = (list(map(as_percent, each)) for each in portions(contents, len(shown)))
    figures = {}
    if measure.is_fraction:
        ends = zip(shares, lows, highs, strict=True)
        shares = [f"{share} ({low} to {high})" if low else share for share, low, high in ends]
    else:
        figures["importance"] = list(map(number, shown["importance"]))
    if measure.heading:
        figures[measure.heading] = shares
    if name := ratio_column(contents):
        ratios = readable(contents, len(shown))
        figures[name] = [ratio.median for ratio in ratios]
        figures[interval] = [f"{ratio.low}{dash}{ratio.high}".strip(dash) for ratio in ratios]
        if has_steps(ratios):
            figures["per"] = [ratio.step for ratio in ratios]
    else:
        figures |= {
            "coef": list(map(number, shown["coef"])),
            interval: coefficient_intervals(contents, len(shown)),
        }
    if "direction" in shown:
        figures["direction"] = [("", "up", "down")[sign] for sign in shown["direction"]]
    if "q_value" in shown:
        figures["q_value"] = [f"{value:.2g}" for value in shown["q_value"]]
    if "nonlinear" in shown:
        figures["nonlinear"] = [f"{share:.0%}" for share in shown["nonlinear"]]
    return {name: cells for name, cells in figures.items() if any(cells)}


def _renamed_terms(contents: Contents, shown: pd.DataFrame) -> list[str]:
    """Such as Sex[male]: what a coefficient belongs to, where the feature's name does not say."""
    terms, has_coef = contents.terms, shown["coef"].notna().to_numpy()
    features = zip(shown.index[has_coef], contents.order[: len(shown)][has_coef], strict=True)
    pairs = ((name, terms.names[np.argmax(terms.feature == feature)]) for name, feature in features)
    return [printable(term) for name, term in pairs if term != name]


def _new_table(unicode: bool) -> Table:
    return Table(box=box.SIMPLE_HEAD if unicode else None, show_edge=False, padding=(0, 1, 0, 0))


def _lines(table: Table, width: int) -> list[str]:
    page = io.StringIO()
    Console(file=page, width=width, color_system=None, force_jupyter=False).print(table)
    return [line.rstrip() for line in page.getvalue().splitlines()]


def _signal_lines(contents: Contents, top: int, width: int, unicode: bool) -> list[str]:
    if (found := leading_signals(contents)) is None:
        return []
    table, dash = _new_table(unicode), "–" if unicode else "-"
    for name in (f"{100 * contents.facts.level:g}% ranks", "prob", "importance"):
        table.add_column(name, justify="right", no_wrap=True)
    table.add_column("signal", overflow="fold")
    for row in found.head(top).to_dict("records"):
        low, high, members = row["rank_low"], row["rank_high"], row["members"]
        names = ", ".join(map(printable, members[:MOST_MEMBERS]))
        if len(members) > 1:
            names = f"one of {len(members):,}: {names}"
        if len(members) > MOST_MEMBERS:
            names += ", ..."
        ranks = f"{low}{dash}{high}" if high > low else str(low)
        prob = f"{row['prob']:.2f}" if row["prob"] < 0.995 else ">0.99"
        table.add_row(ranks, prob, number(row["importance"]), Text(names))
    hidden = [f"{counted(len(found) - top, 'more signal')} not shown."] if len(found) > top else []
    heading = "Signals: in each set of correlated features, at least one matters."
    return [heading, "", *_lines(table, width), *hidden, "", "Single features:", ""]


def _class_lines(contents: Contents, dash: str) -> list[str]:
    if contents.class_ranks is None or contents.facts.evidence is False:
        return []
    lines = ["", "What marks each class, against its rivals:"]
    for label, found in markers(contents, MOST_MEMBERS, dash).items():
        lines.append(printable(f"  {label}: {', '.join(f'{name} ({how})' for name, how in found)}"))
    return lines


def as_text(contents: Contents, top: int = TOP, width: int = 100, unicode: bool = True) -> str:
    facts, shown = contents.facts, contents.table.head(top)
    last = int(shown["rank_high"].max())
    marks, dash = ("·━●", "–") if unicode else (".=o", "-")
    figures = _figures(contents, shown, dash)
    table = _new_table(unicode)
    table.add_column("rank", justify="right", no_wrap=True)
    names = min(max(len(printable(name)) for name in shown.index), WHOLE_NAME)
    table.add_column("feature", overflow="fold", min_width=names, max_width=40)
    table.add_column(f"{100 * facts.level:g}% ranks", justify="right", no_wrap=True)
    table.add_column("", no_wrap=True)
    for name in figures:
        table.add_column(name, justify="right", no_wrap=True)
    added = [printable(contents.added_to(place)) for place in range(len(shown))]
    if has_added := any(added):
        table.add_column("added", overflow="fold", min_width=ADDED_WIDTH, max_width=2 * ADDED_WIDTH)
    for place, (name, row, *cells) in enumerate(
        zip(shown.index, shown.to_dict("records"), *figures.values(), strict=True)
    ):
        low, high = row["rank_low"], row["rank_high"]
        if has_added:
            cells.append(Text(added[place]))
        table.add_row(
            str(row["rank"]),
            Text(printable(name)),
            f"{low}{dash}{high}" if high > low else str(low),
            rank_bar(low, row["rank_median"], high, last, marks),
            *cells,
        )
    # Lines that are too long wrap, which is better than numbers cut short.
    fixed = sum(max(map(len, [name, *cells])) + 2 for name, cells in figures.items())
    if has_added:
        fixed += ADDED_WIDTH + 2
    width = max(width, fixed + BAR_WIDTH + RANKS_WIDTH + max(names, 7))
    fit = fit_line(contents) if unicode else fit_line(contents).replace("²", "2")
    lines = [
        *filter(None, [_heading(contents), fit]),
        "",
        *_signal_lines(contents, top, width, unicode),
        *_lines(table, width),
        "",
    ]
    scale = " on a log scale" if last > LOG_SCALE_ABOVE else ""
    lines.append(f"Bars run from rank 1 to {last:,}{scale}; {marks[2]} is the median rank.")
    lines += map(printable, average_effect_sentences(contents))
    if terms := _renamed_terms(contents, shown):
        lines.append(f"Effects are those of {', '.join(terms)}.")
    lines += map(printable, clearest_levels(contents))
    if has_added and shown["coef"][list(map(bool, added))].notna().any():
        lines.append(
            "Where terms were added, importance includes them and the effect is an average."
        )
    if ratio_column(contents) in figures:
        odds = "" if facts.positive is None else f", for the odds of {printable(facts.positive)}"
        lines.append(f"Ratios are posterior medians{odds}.")
        if facts.parts:
            lines.append("Each joins whether there is any and how much. effects() has both parts.")
    if "per" in figures:
        lines.append("Each ratio is for the increase under 'per'. Exported ratios are per unit.")
    if hidden := len(contents.table) - len(shown):
        lines.append(f"{counted(hidden, 'more feature')} not shown.")
    if reason := why_empty(contents):
        lines.append(printable(reason))
    lines += _class_lines(contents, dash)
    removals = [
        note
        for note in facts.notes
        if note.kind in (*DEPENDENCE, *REMOVALS, "target_at_end") and note.severity == "info"
    ]
    lines += [printable(note.headline) for note in removals[:MOST_REMOVALS]]
    if len(removals) > MOST_REMOVALS:
        lines.append(f"The notes have {len(removals) - MOST_REMOVALS:,} more such steps.")
    lines += [f"Warning: {printable(note.text)}" for note in facts.warnings]
    return "\n".join(lines)
