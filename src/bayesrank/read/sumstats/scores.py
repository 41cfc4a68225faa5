"""Find the z-scores in an association study's table, or work them out."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayesrank._support.errors import InputError, listing
from bayesrank.read.sumstats.header import Header, Tag, plain, tag_of

# As the programs write them, in lower case and without punctuation, and the best first.
SCORES = ("z", "zscore", "zstat", "zorfstat", "tstat", "torfstat", "t", "stat")
ESTIMATES = ("beta", "b", "effect", "estimate", "logor")
RATIOS = ("or", "oddsratio", "hr", "hazardratio")
ERRORS = ("se", "stderr", "standarderror", "sebeta", "logorse")
P_VALUES = ("p", "pvalue", "pval", "pwald", "pscore", "pboltlmm", "pboltlmminf")
LOG_P_VALUES = ("log10p", "neglog10p", "neglog10pval", "neglog10pvalue")
MOST_OFF = 1.25  # the usual ratio between a z-score and the one that its p-value gives


def _sizes(table: Header) -> pd.Series | None:
    """The z-scores without their signs, from the p-values."""
    if name := table.first(P_VALUES):
        p_values = pd.to_numeric(table.frame[name], errors="coerce")
    elif name := table.first(LOG_P_VALUES):
        p_values = 10.0 ** -table.numbers(name).abs()
    else:
        return None
    return pd.Series(-ndtri(p_values / 2), p_values.index)


def _effect_column(table: Header, given: str | None) -> str | None:
    if given is None:
        return table.first(ESTIMATES + RATIOS)
    return given if given in table.every(ESTIMATES + RATIOS) else None


def _estimates(table: Header, name: str) -> tuple[str, pd.Series]:
    """The words for the effects' source, and the effects."""
    values = table.numbers(name)
    if name in table.every(RATIOS):
        return f"the logarithm of {name!r}", np.log(values.where(values > 0))
    return repr(name), values


def _standardised(table: Header, name: str) -> tuple[str, pd.Series]:
    """fastGWA's T and SAIGE's Tstat are score statistics, which come with their spread."""
    values = table.numbers(name)
    if error := table.first(("set",)):
        return f"{name!r} over {error!r}", values / table.numbers(error)
    if variance := table.first(("var", "vart")):
        return f"{name!r} over the root of {variance!r}", values / table.numbers(variance) ** 0.5
    return repr(name), values


def _candidates(
    table: Header, given: str | None, sizes: pd.Series | None
) -> Iterator[tuple[str, pd.Series]]:
    column = _effect_column(table, given)
    if column:
        effect, estimates = _estimates(table, column)
        if error := table.first(ERRORS):
            yield f"{effect} over {error!r}", estimates / table.numbers(error)
    if given is None:
        yield from (_standardised(table, name) for name in table.every(SCORES))
    if column and sizes is not None:
        yield f"the p-values and the sign of {effect}", np.sign(estimates) * sizes
    numeric = list(table.frame.select_dtypes("number").columns)
    if given is not None:
        yield repr(given), table.numbers(given)
    elif len(numeric) == 1 and not column and table.frame[numeric[0]].min() < 0:
        yield repr(numeric[0]), table.numbers(numeric[0])


def _agrees(z: pd.Series, sizes: pd.Series | None) -> bool:
    if sizes is None:
        return True
    is_clear = sizes.between(0.3, 30) & (z.abs() > 0)
    if not is_clear.any():
        return True
    return bool(np.abs(np.log(z.abs() / sizes)[is_clear]).median() < np.log(MOST_OFF))


def _tag_of_results(frame: pd.DataFrame, name: object) -> Tag | None:
    """A tag counts only if a standard error or a p-value has it too."""
    tag = tag_of(name, SCORES + ESTIMATES + RATIOS)
    if tag is None or not Header.of(frame, tag).first(ERRORS + P_VALUES + LOG_P_VALUES):
        return None
    return tag


def chosen_results(frame: pd.DataFrame, given: str | None) -> Header:
    """The columns of one set of results, as a table may have a set for each ancestry or trait."""
    if given is not None:
        return Header.of(frame, _tag_of_results(frame, given) or ("", ""))
    if any(plain(name) in SCORES + ESTIMATES + RATIOS for name in frame):
        return Header.of(frame)
    sets = {tag: name for name in frame if (tag := _tag_of_results(frame, name))}
    if len(sets) > 1:
        raise InputError(
            f"The table has several sets of results: {listing(list(sets.values()), 12)}. Name the "
            "one that goes with ld in z_column (--z-column)."
        )
    return Header.of(frame, next(iter(sets), ("", "")))


def z_scores(results: Header, given: str | None) -> tuple[str, pd.Series]:
    """The words for their source, and the scores. `given` may name them, or the effects."""
    sizes = _sizes(results)
    tried = list(_candidates(results, given, sizes))
    for source, z in tried:
        if _agrees(z, sizes):
            return source, z
    if tried:
        raise InputError(
            f"The p-values disagree with {tried[0][0]} as z-scores, so it is some other statistic. "
            "Give each variant's effect and its standard error."
        )
    raise InputError(
        f"Cannot tell which column has the z-scores, among "
        f"{listing(list(results.frame.columns), 12)}. "
        "They need a sign, which a p-value lacks. Name the column in z_column (--z-column)."
    )
