"""The methods of the harder suite. Workers import them, as a script's cache cannot be pickled."""

from functools import cache, partial

from peers import PEER_NAMES, installed_peers

from bayesrank.experiments import METHODS, linear_data
from bayesrank.experiments._methods import BASELINES, OURS, Method, timed_fit
from bayesrank.experiments._posterior import posterior_ranks

SPLINES = Method({"splines": "Default, nonlinear=True"}, partial(posterior_ranks, nonlinear=True))
NAMES = (*METHODS, *SPLINES.labels, *PEER_NAMES)


@cache
def warmed_up(wanted, nonlinear):
    """The methods to run, each called once in this process so that no time includes compiling."""
    peers = installed_peers() if set(wanted) & set(PEER_NAMES) else []
    ours = [*OURS, SPLINES] if nonlinear else list(OURS)
    methods = [m for m in [*ours, *BASELINES, *peers] if set(m.labels) & set(wanted)]
    small = linear_data("I", n=30, p=40, rng=0)
    for method in methods:
        if method in ours:
            timed_fit(method, small.X, small.y, 0)
    return methods
