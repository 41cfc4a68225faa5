"""Much of a target on its lowest or highest value may be censored there. Only the user knows."""

from collections.abc import Iterator

import numpy as np

from bayesrank._support.notes import Note, warning
from bayesrank.checks.fitted import Fitted

LEAST_SHARE, FEWEST_ROWS = 0.05, 5
FEWEST_VALUES = 8  # with fewer, every value holds many rows
NEIGHBOURS, TALLER = 3, 3.0  # an end has so many times the rows of each value next to it


def check(fitted: Fitted) -> Iterator[Note]:
    outcome = fitted.table.outcome
    if outcome.family.target not in ("numbers", "amounts", "proportions", "counts", "mixed"):
        return
    distinct, codes = np.unique(outcome.columns["target"].values, return_inverse=True)
    if len(distinct) < FEWEST_VALUES:
        return
    counts = np.bincount(codes, outcome.study.copies)
    ends: dict[str, float] = {}
    for side, step in (("lowest", 1), ("highest", -1)):
        count, *beside = counts[::step][: NEIGHBOURS + 1]
        if count >= max(LEAST_SHARE * counts.sum(), FEWEST_ROWS, TALLER * max(beside)):
            ends[side] = distinct[::step][0]
    if outcome.family.target == "counts" and ends.get("lowest") == 0:
        del ends["lowest"]
    if not ends:
        return
    share = counts[np.isin(distinct, list(ends.values()))].sum() / counts.sum()
    where = " or ".join(f"{side} value, {value:.10g}," for side, value in ends.items())
    limits = [f"{ends[side]:.10g}" if side in ends else "" for side in ("lowest", "highest")]
    text = (
        f"{outcome.name!r} has its {where} in {share:.0%} of the rows: if that is a limit, which "
        f"hides the true value, give limits=({limits[0] or None}, {limits[1] or None}) "
        f"(--limits={','.join(limits)})."
    )
    if outcome.family.link.parts and list(ends) == ["lowest"]:  # the model knows of its zeros
        yield Note("target_at_end", text, (outcome.name,))
    else:
        text += " Without that, effects are too small, and may gain false curves or pairs."
        yield warning("target_at_end", text, [outcome.name])
