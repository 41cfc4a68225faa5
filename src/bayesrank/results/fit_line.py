"""How well the model fits, in one line."""

from bayesrank._support.errors import counted
from bayesrank.results.contents import Contents, Facts
from bayesrank.results.portions import as_percent

# Enough features can fit any noise. The median may then be 99%, and must not be the headline.
WIDEST_INTERVAL = 0.5


def _share(value: float) -> str:
    return "over 99%" if value >= 0.995 else as_percent(value)


def score_name(facts: Facts) -> str:
    if facts.per_class and len(facts.classes or ()) == 2:
        return "AUC"
    return "score" if facts.link is None else facts.link.score_name


def model_name(facts: Facts) -> str:
    if facts.measure == "alone":
        return "each by itself"
    return facts.model or f"{facts.family} family, {facts.prior} prior"


def fit_line(contents: Contents) -> str:
    """Empty for a ranking that does not know its fit."""
    facts, fit = contents.facts, contents.facts.fit
    if facts.model and fit.heldout is not None:
        folds = f"{fit.folds} folds" if fit.folds != 1 else "new rows"
        return f"{counted(facts.n_rows or 0, 'row')}. Held-out R²: {fit.heldout:.2f} ({folds})."
    if fit.r2 is None or fit.r2_low is None or fit.r2_high is None:
        return ""
    size = counted(facts.n_rows or 0, "row")
    if fit.events is not None:
        size += f", {counted(round(fit.events), 'event')}"
    interval = f"{100 * facts.level:g}% interval {_share(fit.r2_low)} to {_share(fit.r2_high)}"
    fits_noise = facts.evidence is False and fit.r2 > WIDEST_INTERVAL
    is_wide = fit.r2_high - fit.r2_low > WIDEST_INTERVAL
    is_vague = fits_noise or is_wide
    what = "Latent variance" if facts.link and facts.link.is_latent else "Variance"
    told = f"{'unclear' if is_wide else _share(fit.r2)} ({interval})"
    if fits_noise and not is_wide:
        told = "unclear, as so many features could fit noise as well"
    line = f"{size}. {what} explained: {told}."
    if fit.concordance is not None and not is_vague:
        line = f"{size}. Concordance: {fit.concordance:.2f}."
    if fit.cluster_share is not None:
        line += f" Of the rest, {_share(fit.cluster_share)} is between clusters."
    if fit.heldout is not None:
        line += f" Held-out {score_name(facts)}: {fit.heldout:.2f} ({fit.folds} folds"
        if fit.heldout_low is not None and fit.heldout_high is not None:
            line += f", interval {fit.heldout_low:.2f} to {fit.heldout_high:.2f}"
        line += ")."
    elif contents.predictor and (is_vague or len(contents.table) >= (facts.n_rows or 0)):
        line += " Check it with folds=5 (--folds 5)."
    return line
