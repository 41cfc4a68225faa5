"""How often BayesianRankSelector(k="auto") selects exactly the true features.

The data are Function I with 100 rows, 100 features and SNR 8, and the same features with a target
of pure noise, where the right selection is none.

    python benchmarks/selection.py [--replicates 50] [--seed 0]
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from bayesrank import BayesianRankSelector, ConvergenceWarning
from bayesrank.experiments import linear_data


def function_one(rng):
    data = linear_data("I", n=100, snr=8, rng=rng)
    return data.X, data.y, set(data.true)


def pure_noise(rng):
    X, y, _ = function_one(rng)
    return X, rng.standard_normal(len(y)), set()


DESIGNS = {"pure noise": pure_noise, "Function I": function_one}


def trial(design, seed):
    rng = np.random.default_rng(seed)
    X, y, true = design(rng)
    selector = BayesianRankSelector(random_state=rng, n_jobs=1).fit(X, y)
    chosen = set(selector.get_support(indices=True))
    return {
        "exact": chosen == true,
        "with a false feature": bool(chosen - true),
        "missing a true one": bool(true - chosen),
        "not converged": not selector.ranking_.converged,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replicates", type=int, default=50, help="data sets for each design")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.replicates < 1:
        parser.error("--replicates must be at least 1")
    warnings.simplefilter("ignore", ConvergenceWarning)  # counted in the table instead
    rows = {}
    for number, (name, design) in enumerate(DESIGNS.items()):
        seeds = [(options.seed, number, at) for at in range(options.replicates)]
        counts = pd.DataFrame([trial(design, seed) for seed in seeds]).sum()
        low, high = binomtest(int(counts["exact"]), len(seeds)).proportion_ci()
        share = f"{counts['exact'] / len(seeds):.0%} ({low:.0%} to {high:.0%})"
        rows[name] = {"data sets": len(seeds), **counts, "share exact (95% interval)": share}
    print(pd.DataFrame.from_dict(rows, orient="index").to_string())


if __name__ == "__main__":
    main()
