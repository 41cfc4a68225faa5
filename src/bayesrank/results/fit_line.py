"""How well the model fits, in one line."""

from bayesrank._errors import counted
from bayesrank.results.contents import Facts


def _share(value: float) -> str:
    return "over 99%" if value >= 0.995 else f"{value:.0%}"


def score_name(facts: Facts) -> str:
    if facts.classes and len(facts.classes) == 2:
        return "AUC"
    return "score" if facts.link is None else facts.link.score_name


def fit_line(facts: Facts) -> str:
    """Empty for a ranking that does not know its fit."""
    fit = facts.fit
    if fit.r2 is None or fit.r2_low is None or fit.r2_high is None:
        return ""
    size = counted(facts.n_rows or 0, "row")
    if fit.events is not None:
        size += f", {counted(round(fit.events), 'event')}"
    line = (
        f"{size}. Variance explained: {_share(fit.r2)} ({100 * facts.level:g}% interval "
        f"{_share(fit.r2_low)} to {_share(fit.r2_high)})."
    )
    if fit.heldout is not None:
        line += f" Held-out {score_name(facts)}: {fit.heldout:.2f} ({fit.folds} folds)."
    return line
