"""`rank_draws`: rank coefficients that any sampler drew."""

from collections.abc import Mapping, Sequence
from typing import Any

from bayesrank._support import defaults
from bayesrank._support.errors import InputError, check_choice, check_probability
from bayesrank._support.notes import Notes
from bayesrank._support.workers import working
from bayesrank.draws.ordering import ORDERS
from bayesrank.pipeline.foreign_draws import rank_coefficients, rank_given
from bayesrank.read.foreign.matching import read_draws
from bayesrank.results.ranking import Ranking


def rank_draws(
    draws: Any,
    *,
    names: Sequence[str] | None = None,
    X: Any = None,
    order: str = defaults.ORDER,
    level: float = defaults.LEVEL,
    variable: str | Sequence[str] | None = None,
    groups: Mapping[Any, Any] | None = None,
    measure: str = defaults.MEASURE,
) -> Ranking:
    """Rank features from posterior draws of their coefficients.

    Parameters
    ----------
    draws : array-like or posterior
        A (draw, feature) or (chain, draw, feature) array, a data frame, or the output of ArviZ,
        PyMC, Bambi, NumPyro or CmdStanPy.
    names : list of str, optional
        The features' names, if the draws and X do not carry them.
    X : table or matrix
        The model's columns. Without it, the draws must be for standardised features.
    order, level : optional
        As in `rank`.
    variable : str or list of str, optional
        Which of a model's variables holds the coefficients, if that is not clear, or a list of the
        scalars and vectors to rank together.
    groups : dict, optional
        {"name": [columns]}; each group gets one rank.
    measure : str
        "effect" for coefficients, or "given" if the draws are importances already: signed, and
        higher is better. A group then has the sum of its members'.

    Returns
    -------
    Ranking
        The table of ranks, with its notes, effects, plots and report.
    """
    check_choice("order", order, ORDERS)
    check_choice("measure", measure, ["effect", "given"])
    if measure == "given" and X is not None:
        raise InputError("X scales coefficients, but given importances are ranked as they are.")
    level = check_probability("level", level)
    notes = Notes()
    with working() as workers:
        given = read_draws(draws, variable, names, X, workers, notes)
        if measure == "given":
            return Ranking(rank_given(given, groups, order, level, workers, notes))
        return Ranking(rank_coefficients(given, groups, order, level, workers, notes))
