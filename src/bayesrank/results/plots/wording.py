"""Words and numbers that the plots and the report share."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable

from bayesrank._support.text import printable
from bayesrank.results.contents import Contents, Facts

NAME_LENGTH = 100  # rows wrap their labels, so only a longer name is cut
CONTEXT = 10  # letters kept beside the place where two names differ
ORDERS = {"importance": "posterior mean importance", "q75": "the 75th percentile of rank"}
_NOT_XML = {0xFFFE: "\\ufffe", 0xFFFF: "\\uffff"}


def _cut(name: str, most: int) -> str:
    head = (most - 1) // 2
    return name if len(name) <= most else f"{name[:head]}…{name[head + 1 - most :]}"


def short(name: object, most: int = NAME_LENGTH) -> str:
    return _cut(printable(name).translate(_NOT_XML), most)


def _shared_words(names: list[str]) -> int:
    """The length of the start that all share, back to a break between words if one is near."""
    shared = os.path.commonprefix(names)  # noqa: RUF071
    word = re.search(rf"(?<![^\W_])[^\W_]{{0,{CONTEXT}}}$", shared)
    return word.start() if word else len(shared) - CONTEXT


def _differences(names: list[str], most: int) -> list[str]:
    """The part in which the names differ, after as much of their start as still fits."""
    start = _shared_words(names)
    end = _shared_words([name[start:][::-1] for name in names])
    ellipsis = "…" if end > 0 else ""
    parts = [name[start : len(name) - end] + ellipsis for name in names]
    room = max(most - 1 - max(map(len, parts)), min(CONTEXT, most // 4))
    head = names[0][:start]
    if start > room + 1:
        head = (head[: room + 1].rpartition(" ")[0] or head[:room]) + "…"
    labels = [head + part for part in parts]
    return [label if len(label) <= most else label[: most - 1] + "…" for label in labels]


def _clashes(labels: list[str], names: list[str]) -> list[list[int]]:
    sharing = defaultdict(list)
    for at, label in enumerate(labels):
        sharing[label].append(at)
    return [places for places in sharing.values() if len({names[at] for at in places}) > 1]


def short_names(names: Iterable[object], most: int = NAME_LENGTH) -> list[str]:
    """Long names lose their middles, unless that is where they differ. None are made equal."""
    whole = [printable(name).translate(_NOT_XML) for name in names]
    labels = [_cut(name, most) for name in whole]
    for _ in range(3):  # alike names can hold smaller sets that are more alike
        for places in _clashes(labels, whole):
            parts = _differences([whole[at] for at in places], most)
            for at, part in zip(places, parts, strict=True):
                labels[at] = part
    for places in _clashes(labels, whole):
        for at in places:
            labels[at] += f" (row {at + 1})"
    return labels


def named(names: Iterable[object], most: int = 10) -> str:
    every = list(names)
    words = [f"“{name}”" for name in every[:most]]
    if len(every) > most:
        words.append(f"{len(every) - most:,} more")
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"


def some_of(members: list[str]) -> str:
    """The subject of a sentence about a signal."""
    if len(members) == 1:
        return named(members)
    return f"At least one of {named(members, 4 if len(members) == 4 else 3)}"


def percent(level: float) -> str:
    return f"{100 * level:.10g}%"


def rounded(values: Iterable[float], step: float) -> list[str]:
    """To the place of the third digit of `step`."""
    digits = 2 - math.floor(math.log10(step))
    return [f"{round(float(value), digits) + 0.0:.10g}" for value in values]


def as_probability(probability: float) -> str:
    """Draws cannot show that anything is certain or impossible."""
    if probability < 0.01:
        return "<1%"
    return ">99%" if probability > 0.99 else f"{probability:.0%}"


def predictor_scale(facts: Facts, most: int = 28) -> str:
    """What a coefficient is a change in."""
    if facts.link is None:
        return "the linear predictor"
    target, positive = short(facts.target, most), short(facts.positive, most)
    scale = facts.link.scale if facts.positive else facts.link.scale.removesuffix(" = {positive}")
    return scale.format(target=target, positive=positive)


def cautions(facts: Facts) -> list[str]:
    """A figure travels without the notes, so it carries the gravest of them."""
    lines = []
    if facts.evidence is False:
        lines.append("No evidence that any feature matters: this order may be chance.")
    if not facts.converged:
        lines.append("The draws did not pass the convergence checks.")
    return lines


def heading(contents: Contents, subject: str, shown: int) -> str:
    total = len(contents.table)
    extent = f": the first {shown:,} of {total:,} features" if shown < total else ""
    return "\n".join([subject + extent, *cautions(contents.facts)])
