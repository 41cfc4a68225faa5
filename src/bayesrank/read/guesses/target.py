"""A target's suspect values. They stay, unless nothing but an error could explain them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, ndtri

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted
from bayesrank._support.notes import Note, warning
from bayesrank.families import FAMILIES
from bayesrank.quickfit.forward import ForwardSelection
from bayesrank.read.guesses import apart, features
from bayesrank.read.guesses.decisions import ChangeOutcome, Decision
from bayesrank.read.inputs.roles import Request
from bayesrank.read.usable import LARGEST, Usable

ALPHA = 0.01  # that the features seem to tell rows apart which were hit at random
CANDIDATES, MOST_CHOSEN = 30, 20
MATERIAL = 1.25  # the factor by which codes must raise the variance, for the answer to change
REACH = 2.0  # standard deviations of the errors, within which a typing error is held
SLIP = 10  # times what was foretold, past which a lone value has slipped a digit
TILTS = np.geomspace(0.01, 100, 30)


def _log_p_value(values: Array, is_suspect: Array) -> float:
    """A bound (Chernoff's) on so many random rows having values as high, by their ranks."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    scores = ndtri((np.cumsum(counts) - counts / 2) / len(values))
    tilted = TILTS[:, None] * (scores - scores[codes[is_suspect]].mean())
    return float(is_suspect.sum() * logsumexp(tilted, axis=1, b=counts / len(values)).min())


class _Others(NamedTuple):
    """What the other rows say of the suspect ones."""

    telling: str  # the feature or features that tell them apart, or "" for none
    expected: Array  # their targets, by a linear fit
    error: float  # the standard deviation about that fit


def _fit(columns: Array, y: Array, is_used: Array, least: float) -> tuple[Array, float]:
    """Predictions for all of (row, column), by forward selection while χ² passes `least`."""
    columns, mean = columns - columns[is_used].mean(axis=0), y[is_used].mean()
    x, left = columns[is_used], y[is_used] - mean
    selection, squares = ForwardSelection(x.T, left), float(left @ left)
    while len(selection.chosen) < min(MOST_CHOSEN, len(left) // 4, x.shape[1]):
        gains = selection.gains()
        if gains.max() * len(left) <= least * max(squares - gains.max(), 1e-9 * (left @ left)):
            break
        squares -= gains.max()
        selection.add(int(gains.argmax()))
    slopes = np.linalg.lstsq(x[:, selection.chosen], left, rcond=None)[0]
    error = max(squares, 0) / max(len(left) - len(slopes) - 1, 1)
    return mean + columns[:, selection.chosen] @ slopes, error**0.5


def _ask_others(data: Usable, suspects: Array) -> _Others:
    rows = np.union1d(features.some_rows(data), suspects)
    is_suspect, y = np.isin(rows, suspects), data.rows.outcome["target"].values[rows]
    deviations = np.where(is_suspect, 0, y - y[~is_suspect].mean())
    count, telling, kept = 0, [(0.0, "")], [np.empty((len(rows), 0))]
    rarities = np.zeros(len(rows))  # of each row's rarest flag or level
    for numbers, values in features.blocks(data, rows):
        is_flag = ((values == values.min(axis=0)) | (values == values.max(axis=0))).all(axis=0)
        rarities = np.maximum(rarities, np.abs(values[:, is_flag]).max(axis=1, initial=0))
        count += len(numbers)
        shifts = is_suspect @ np.clip(values, -3, 3)
        for at in np.argsort(-np.abs(shifts))[:CANDIDATES]:
            log_p = _log_p_value(np.sign(shifts[at]) * values[:, at], is_suspect)
            telling.append((log_p, repr(data.name(numbers[at]))))
        both = np.hstack([kept.pop(), values])
        spreads = np.maximum(both[~is_suspect].std(axis=0), 1e-9)
        kept.append(both[:, np.argsort(-np.abs(deviations @ both) / spreads)[: 10 * CANDIDATES]])
    expected, error = _fit(kept[0], y, ~is_suspect, 2 * np.log(2 * count + 2))
    log_p, name = min(telling)
    if log_p + np.log(2 * count + 1) > np.log(ALPHA):
        # One row can be no more than the most extreme.
        side, least = np.sign(y[is_suspect].mean() - y.mean()), max(ALPHA, 1.5 / len(rows))
        log_p = _log_p_value(rarities, is_suspect)
        rises = np.abs(np.array([y, expected])[:, is_suspect] - y[~is_suspect].mean())
        if len(suspects) > 1 or rises[0] < SLIP * rises[1]:
            log_p = min(log_p, _log_p_value(side * expected, is_suspect))
        name = "the features" if log_p < np.log(least) else ""
    return _Others(name, expected[is_suspect], error)


def _codes(data: Usable, codes: list[float]) -> Iterator[Decision]:
    target = data.rows.outcome["target"]
    is_code = np.isin(target.values, codes)
    if target.values.var() < MATERIAL * target.values[~is_code].var():
        return
    named = " and ".join(f"{code:.10g}" for code in codes)
    found = f"{target.name!r} has {named} in {counted(is_code.sum(), 'row')}, apart from the rest"
    blank = f"make it NaN (--na={codes[0]:.10g})"
    if not (telling := _ask_others(data, np.flatnonzero(is_code)).telling):
        raise InputError(
            f"The target {found}, and the ranking depends on what that means. If it means "
            f"missing, {blank}. If it is real, name the column in keep (--keep), or use "
            "robust=False (--no-robust)."
        )
    text = (
        f"The target {found}. That was taken as real, since {telling} can tell which rows have "
        f"it. If it means missing, {blank}."
    )
    yield Decision(warning("target_code", text, [target.name]))


def _typing_errors(data: Usable, far: Array) -> Iterator[Decision]:
    target = data.rows.outcome["target"]
    seen, rest = target.values[far], np.delete(target.values, far)
    if len(far) > 1 and not np.ptp(seen):  # a limit, as errors would differ
        return
    others = _ask_others(data, far)
    if others.telling:
        return
    reach = REACH * others.error
    held = np.clip(seen, others.expected - reach, others.expected + reach)
    values = target.values.copy()
    values[far] = np.clip(held if (rest % 1).any() else held.round(), rest.min(), rest.max())
    cells = ", ".join(
        f"{target.values[row]:.7g} in {data.rows.place(row)} to {values[row]:.4g}" for row in far
    )
    text = (
        f"Pulled in values of {target.name!r} that lie far from the rest, and that no feature "
        f"explains: {cells}. If they are no errors, name the column in keep (--keep), or use "
        "robust=False (--no-robust)."
    )
    note = Note("far_target", text, (target.name,))
    yield ChangeOutcome(note, "target", replace(target, values=values))


def guess(data: Usable, request: Request) -> Iterator[Decision]:
    rows, target = data.rows, data.rows.outcome["target"]
    family = FAMILIES.get(request.family)
    is_kept = not request.robust or target.name in rows.source.names[list(rows.roles.kept)]
    is_labels = target.levels or (family and family.target in ("binary", "classes"))
    if is_kept or is_labels or target.origin or "event" in rows.outcome or request.summarised_rows:
        return
    if not 1 / LARGEST < np.ptp(target.values) < LARGEST:  # it will be refused
        return
    spikes = apart.spikes_of(target.values)
    lower, upper = request.limits or (None, None)
    # At or past a limit, a code such as -9 for "not detected" is censored like any other value.
    codes = [
        code
        for code in apart.usual_codes(spikes)
        if (lower is None or code > lower) and (upper is None or code < upper)
    ]
    if codes:
        yield from _codes(data, codes)
    resists = family and not (family.is_gaussian or family.link.is_unbounded)
    if rows.has_plain_target and "frequency" not in rows.outcome and not (spikes or resists):
        far = apart.far_rows(target.values, min(len(data.profile.numbers), 10))
        yield from _typing_errors(data, far) if len(far) else ()
