"""Which features matter, in order, and how sure that order is.

>>> ranking = bayesrank.rank(frame, "price")  # doctest: +SKIP
>>> ranking.table  # doctest: +SKIP
"""

import importlib
from typing import TYPE_CHECKING, Any

from bayesrank._support.errors import ConvergenceWarning, InputError
from bayesrank._version import __version__

if TYPE_CHECKING:
    from bayesrank import experiments, priors
    from bayesrank.api._rank import rank
    from bayesrank.api._rank_draws import rank_draws
    from bayesrank.api._rank_model import rank_model
    from bayesrank.api._rank_summary import rank_summary
    from bayesrank.read.files.plink import read_plink
    from bayesrank.results.comparison import compare
    from bayesrank.results.ranking import Ranking, load
    from bayesrank.selector import BayesianRankSelector

__all__ = [
    "BayesianRankSelector",
    "ConvergenceWarning",
    "InputError",
    "Ranking",
    "__version__",
    "compare",
    "experiments",
    "load",
    "priors",
    "rank",
    "rank_draws",
    "rank_model",
    "rank_summary",
    "read_plink",
]

# Imported at first use, so that `bayesrank --help` does not wait for the numerical stack.
_HOMES = {
    "BayesianRankSelector": "selector",
    "Ranking": "results.ranking",
    "compare": "results.comparison",
    "load": "results.ranking",
    "rank": "api._rank",
    "rank_draws": "api._rank_draws",
    "rank_model": "api._rank_model",
    "rank_summary": "api._rank_summary",
    "read_plink": "read.files.plink",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
