"""Amounts, counts, proportions, grades and limits, with default settings.

kinds    power and false discoveries beside the right model: as a family that is named by hand,
         and fitted by statsmodels with Benjamini and Hochberg's rule at 0.1. Also how often
         pure noise gives no evidence
speed    seconds beside negbin's, on tables of the same size
public   held-out errors beside the Gaussian family's, on the sweep's tables that leave it
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from revisions import in_parallel, print_header, print_row
from scipy import optimize, stats
from scipy.special import expit
from sweep_tables import chosen_tables, table_and_target

import bayesrank
from bayesrank.results.ranking import contents_of

ROWS, COLUMNS, TRUE = 600, 12, 4
ANSWERS = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])
NEW_FAMILIES = ("gamma", "fractional", "hurdle", "negbin")


def is_any(eta, rng):
    return rng.random(len(eta)) < expit(eta)


#: The size of an effect, which gives the right model a power near 0.8, and the target.
KINDS = {
    "amounts": (0.13, lambda eta, rng: rng.gamma(1, 300 * np.exp(eta))),
    "lognormal": (0.17, lambda eta, rng: 300 * np.exp(eta + rng.normal(size=len(eta)))),
    "counts": (0.16, lambda eta, rng: rng.poisson(rng.gamma(1, 2 * np.exp(eta)))),
    "proportions": (0.17, lambda eta, rng: rng.beta(3 * expit(eta - 1.5), 3 * expit(1.5 - eta))),
    "claims": (0.42, lambda eta, rng: is_any(eta - 2.2, rng) * rng.lognormal(7, 1, len(eta))),
    "counts with zeros": (0.29, lambda eta, rng: is_any(eta, rng) * rng.poisson(4, len(eta))),
    "answers": (
        0.23,
        lambda eta, rng: ANSWERS[
            np.digitize(eta + rng.logistic(size=len(eta)), [-2, -0.5, 0.5, 2])
        ],
    ),
    "limit": (0.14, lambda eta, rng: np.maximum(eta + rng.normal(size=len(eta)), 0)),
}
RIGHT_FAMILIES = {
    "amounts": "gamma",
    "lognormal": "gamma",
    "counts": "negbin",
    "proportions": "fractional",
    "claims": "hurdle",
    "counts with zeros": "hurdle",
    "answers": "ordinal",
    "limit": "auto",
}


def tobit_p_values(X, y):
    def loss(parameters):
        mean, sd = X @ parameters[1:], np.exp(parameters[0])
        return -np.where(
            y > 0, stats.norm.logpdf(y, mean, sd), stats.norm.logcdf(0, mean, sd)
        ).sum()

    best = optimize.minimize(loss, np.zeros(X.shape[1] + 1)).x
    from statsmodels.tools.numdiff import approx_hess

    errors = np.diag(np.linalg.inv(approx_hess(best, loss))) ** 0.5
    return 2 * stats.norm.sf(np.abs(best / errors))[1:]


def right_p_values(kind, X, y):
    """A hurdle has a test of both parts, as nobody knows beforehand which of them matters."""
    import statsmodels.api as sm
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    if kind == "answers":
        grades = pd.Index(ANSWERS).get_indexer(y)
        return OrderedModel(grades, X, distr="logit").fit(method="bfgs", disp=0).pvalues[:COLUMNS]
    X, families = sm.add_constant(X), sm.families
    if kind == "limit":
        return tobit_p_values(X, y)[1:]
    if kind in ("claims", "counts with zeros"):
        first = sm.GLM((y > 0) * 1.0, X, families.Binomial()).fit()
        second = sm.OLS(np.log(y[y > 0]), X[y > 0]).fit()
        return stats.chi2.sf(first.tvalues**2 + second.tvalues**2, 2)[1:]
    family = {"counts": families.NegativeBinomial(alpha=1), "proportions": families.Binomial()}
    model = sm.GLM(y, X, family.get(kind, families.Gamma(families.links.Log())))
    return model.fit(scale="X2").pvalues[1:]


def study(kind, seed, strength):
    rng, (size, make) = np.random.default_rng([seed, len(kind)]), KINDS[kind]
    X = rng.normal(size=(ROWS, COLUMNS))
    return X, make(strength * size * X[:, :TRUE] @ (-1) ** np.arange(TRUE), rng)


def options_for(kind):
    return {"limits": (0, None)} if kind == "limit" else {}


def shortlisted(ranking):
    return np.isin([f"x{j}" for j in range(COLUMNS)], ranking.shortlist())


def of_kind(kind, count, strength):
    warnings.simplefilter("ignore")
    figures, families = [], []
    for seed in range(count):
        X, y = study(kind, seed, strength)
        options = {"rng": seed, "n_jobs": 1} | options_for(kind)
        ranking = bayesrank.rank(X, y, **options)
        ours = shortlisted(ranking)
        named = shortlisted(bayesrank.rank(X, y, family=RIGHT_FAMILIES[kind], **options))
        theirs = stats.false_discovery_control(right_p_values(kind, X, y)) < 0.1
        noise = bayesrank.rank(*study(kind, seed, 0), **options)
        powers = [each[:TRUE].mean() for each in (ours, named, theirs)]
        false = ours[TRUE:].sum() / max(ours.sum(), 1)
        figures.append([*powers, false, not contents_of(noise).facts.evidence])
        families.append(contents_of(ranking).facts.family)
    chosen = ", ".join(f"{name} {n}" for name, n in pd.Series(families).value_counts().items())
    return kind, chosen, *(f"{each:.2f}" for each in np.mean(figures, axis=0))


def kinds(arguments):
    powers = "Power", "Family named", "statsmodels"
    print_header("Target", "Families", *powers, "FDR", "No evidence in noise")
    calls = [(kind, arguments.sets, arguments.strength) for kind in arguments.only]
    for row in in_parallel(of_kind, calls):
        print_row(*row)


def seconds(X, y, **options):
    times = []
    for seed in range(3):
        start = time.perf_counter()
        bayesrank.rank(X, y, rng=seed, **options)
        times.append(time.perf_counter() - start)
    return np.median(times)


def speed(arguments):
    others = [kind for kind in arguments.only if kind not in ("counts", "answers")]
    print_header("Rows × columns", "negbin, seconds", *others)
    for shape in ((500, 10), (5000, 40), (50_000, 15), (300, 1000)):
        rng = np.random.default_rng(0)
        X = rng.normal(size=shape)
        eta = X[:, :TRUE] @ [0.6, -0.4, 0.3, 0.2]
        base = seconds(X, KINDS["counts"][1](eta, rng), family="negbin")
        ratios = [seconds(X, KINDS[k][1](eta, rng), **options_for(k)) / base for k in others]
        print_row("{:,} × {:,}".format(*shape), f"{base:.2f}", *(f"{each:.2f}" for each in ratios))


def held_out(name, seed):
    """The family, its lowest prediction, and its errors over the Gaussian family's. Or None."""
    warnings.simplefilter("ignore")
    frame, target = table_and_target(name, seed)
    frame = frame[frame[target].notna()]
    if (
        frame[target].dtype.kind not in "if"
        or frame[target].nunique() < 3
        or frame[target].min() < 0
    ):
        return None
    is_held = np.random.default_rng(seed).random(len(frame)) < 0.3
    options = {"rng": seed, "n_jobs": 1, "max_seconds": 10}
    try:
        ranking = bayesrank.rank(frame[~is_held], target, **options)
        if (family := contents_of(ranking).facts.family) not in NEW_FAMILIES:
            return None
        plain = bayesrank.rank(frame[~is_held], target, family="gaussian", **options)
        predicted = np.array([each.predict(frame[is_held]) for each in (ranking, plain)])
    except bayesrank.InputError:
        return None
    errors = predicted - frame[target].to_numpy(float)[is_held]
    rms, absolute = np.sqrt((errors**2).mean(axis=1)), np.abs(errors).mean(axis=1)
    return family, predicted[0].min(), rms[0] / rms[1], absolute[0] / absolute[1]


def public(arguments):
    names = chosen_tables(arguments.tables, arguments.seed)
    results = in_parallel(held_out, [(name, arguments.seed) for name in names])
    found = {name: each for name, each in zip(names, results, strict=True) if each}
    columns = ["Family", "Lowest prediction", "Root mean square", "Absolute"]
    table = pd.DataFrame(found.values(), list(found), columns).sort_values(columns[2])
    ratios = table[columns[2:]]
    print(table.to_string(float_format="{:.3g}".format))
    print_header(f"Of {len(table)} ratios of errors", *ratios)
    for label, figures in {"Mean": ratios.mean(), "Median": ratios.median()}.items():
        print_row(label, *(f"{each:.3f}" for each in figures))


def main():
    parts = {each.__name__: each for each in (kinds, speed, public)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", nargs="?", choices=parts, default="kinds")
    parser.add_argument("--only", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--sets", type=int, default=60, help="data sets of each kind")
    parser.add_argument("--strength", type=float, default=1, help="multiplies the effects")
    parser.add_argument("--tables", type=int, default=1000, help="of the sweep")
    parser.add_argument("--seed", type=int, default=0, help="of the sweep")
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
