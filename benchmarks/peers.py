"""Other packages that rank or select features, as `(X, y, rng) -> Scores`.

millipede is github.com/BasisResearch/millipede. The package of that name that pip finds by
default is unrelated.
"""

import importlib
import warnings
from functools import cache

import numpy as np
import pandas as pd
from r_samplers import is_installed
from susie_peer import susie_fits

from bayesrank.experiments import linear_data
from bayesrank.experiments._methods import BASELINES, OURS, Method, timed_fit
from bayesrank.experiments._scores import Scores, unit_columns


def standardised(values):
    return unit_columns(values) * np.sqrt(len(values))


def millipede(X, y, rng, *, expected=5, draws=2000, burn_in=1000):
    """Posterior inclusion probabilities. The defaults are millipede's own."""
    from millipede import NormalLikelihoodVariableSelector

    frame = pd.DataFrame(standardised(X)).add_prefix("x").assign(y=standardised(y))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        selector = NormalLikelihoodVariableSelector(
            frame, "y", S=float(expected), precompute_XX=X.shape[1] <= 10_000
        )
    selector.run(T=draws, T_burnin=burn_in, verbosity=None, seed=int(rng.integers(2**31)))
    return Scores(selector.pip.to_numpy(float))


def abess(X, y, rng):
    """Best subsets, with abess's default range of sizes and its default criterion.

    It gives a set. Its members come first, by the size of their coefficients, and the rest follow
    by their correlation with the residual, which is how abess itself picks the next to try.
    """
    from abess import LinearRegression

    shuffle = rng.permutation(X.shape[1])  # it may settle ties by position
    X, y = standardised(X)[:, shuffle], standardised(y)
    model = LinearRegression().fit(X, y)
    correlation = np.abs(unit_columns(y - model.predict(X)) @ unit_columns(X))
    score = np.empty(X.shape[1])
    score[shuffle] = np.where(model.coef_ != 0, 1 + np.abs(model.coef_), correlation)
    return Scores(score)


def susie(X, y, rng):
    """Posterior inclusion probabilities. Its time includes starting R."""
    return Scores(susie_fits([(X, y)])[0].chances)


_PEERS = {
    "millipede": ("NormalLikelihoodVariableSelector", millipede),
    "abess": ("LinearRegression", abess),
}
PEER_NAMES = (*_PEERS, "susieR")


def installed_peers():
    """The peers that can run here. This imports them, so that no timing includes an import."""
    found = [Method({"susieR": "susieR"}, susie)] if is_installed("susieR") else []
    for name, (needed, fit) in _PEERS.items():
        try:
            module = importlib.import_module(name)
        except ImportError:
            continue
        if hasattr(module, needed):
            found.append(Method({name: name}, fit))
    return found


@cache
def warmed_up(wanted):
    """The methods to run. Ours are called once in this process, so that no time has compiling."""
    peers = installed_peers() if set(wanted) & set(PEER_NAMES) else []
    methods = [m for m in [*OURS, *BASELINES, *peers] if set(m.labels) & set(wanted)]
    small = linear_data("I", n=30, p=40, rng=0)
    for method in methods:
        if method in OURS:
            timed_fit(method, small.X, small.y, 0)
    return methods
