"""Say what dependence was found."""

from bayesrank._support.notes import Note
from bayesrank.study.series import Series
from bayesrank.terms.dependence.find import Dependence


def _correlations(series: Series) -> str:
    near = series.correlation
    if lags := ", ".join(str(lag) for lag, _ in sorted(series.echoes)):
        return f"They also repeat at the lags {lags}."
    if near < 0.005:
        return "They share a slow drift."
    return f"Neighbours' errors have a correlation of {near:.2f}."


def described(dependence: Dependence) -> list[Note]:
    notes, covariance = list(dependence.notes), dependence.outcome.study.covariance
    if (ordering := dependence.ordering) is not None:
        text = f"Errors depend on earlier ones in {ordering.description}, and "
        if covariance is None or (series := covariance.series) is None:
            text += "intervals allow for that."
        else:
            text += f"the model allows for that. {_correlations(series)}"
        text += " If the order means nothing, use ordered_by=None (--no-order)."
        notes.append(Note("series", text, (ordering.time.name,) if ordering.time else ()))
    if covariance is not None and covariance.relatives is not None:
        share = covariance.relatives.ratio / covariance.total
        text = f"Kinship accounts for {share:.0%} of the variance that the leaders leave."
        notes.append(Note("kinship", text))
    return notes
