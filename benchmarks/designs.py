"""Whether study designs give honest answers, and what they cost.

python benchmarks/designs.py {clusters,weights,cox,speed} [--replicates N]

`clusters` needs BAYESRANK_DATA, and `cox` needs scikit-survival.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from public_data import data_file
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression

import bayesrank
from bayesrank.experiments import logistic_data, top_x

SHORT = {"draws": 600, "chains": 2, "n_jobs": 1}  # enough for a few features


def has_note(ranking, words):
    return any(words in text for text in ranking.warnings)


def clusters(replicates):
    """Visits of the pbcseq patients, with ten columns of noise that are fixed for each patient."""
    visits = pd.read_csv(data_file("studies/pbcseq.csv"))
    patient = pd.factorize(visits["id"])[0]
    print("| Target | `cluster` | No evidence | Warned of the ID | Any `prob_matters` over 0.9 |")
    targets = {"log bilirubin": np.log(visits["bili"]), "edema": visits["edema"] > 0}
    for name, cluster in (("log bilirubin", "id"), ("log bilirubin", None), ("edema", "id")):
        counts = np.zeros(3, int)
        for seed in range(replicates):
            noise = np.random.default_rng(seed).normal(size=(patient.max() + 1, 10))
            X = pd.DataFrame(noise[patient]).add_prefix("noise").assign(id=visits["id"])
            ranking = bayesrank.rank(X, targets[name], cluster=cluster, rng=seed, **SHORT)
            said = has_note(ranking, "no evidence"), has_note(ranking, "cluster='id'")
            counts += [*said, (ranking.table["prob_matters"] > 0.9).any()]
        print(f"| {name} | {cluster} | {' | '.join(map(str, counts))} |", flush=True)


def population(family, rng):
    """Five features, and chances of being sampled that depend on the target and on one of them."""
    X = rng.normal(size=(200_000, 5))
    eta = X @ [1.0, -0.6, 0.4, 0.0, 0.0]
    if family == "gaussian":
        y = eta + rng.normal(size=len(X))
        truth = LinearRegression().fit(X, y).coef_
        chances = expit(-1 + (y - eta) * (1 + X[:, 0]) / 2 + X[:, 0] / 2)
    else:
        y = (rng.random(len(X)) < expit(eta - 1.5)) * 1.0
        truth = LogisticRegression(C=1e9).fit(X, y).coef_[0]
        chances = expit(-2 + y * (1.5 + X[:, 0]))
    return X, y, truth, chances.clip(0.02)


def weights(replicates):
    """Samples of about 1,000."""
    print("| Family | Coverage of each coefficient | Posterior SD over the real spread |")
    for family in ("gaussian", "logistic"):
        rng, tables = np.random.default_rng(0), []
        X, y, truth, chances = population(family, rng)
        for seed in range(replicates):
            kept = rng.random(len(y)) < 1000 * chances / chances.sum()
            ranking = bayesrank.rank(X[kept], y[kept], weights=1 / chances[kept], rng=seed, **SHORT)
            tables.append(ranking.effects()[["low", "high", "estimate", "sd"]])
        low, high, estimate, sd = np.transpose(tables, (2, 0, 1))
        covered = ((low <= truth) & (truth <= high)).mean(axis=0)
        spread = (sd.mean(axis=0) / estimate.std(axis=0))[:3]
        print(f"| {family} | {covered.round(2)} | {spread.round(2)} |", flush=True)


def survival_times(eta, rng):
    """Exponential times, with independent exponential censoring of 30% of the rows."""
    times, ends = rng.standard_exponential((2, len(eta))) * [np.exp(-eta), np.ones(len(eta))]
    ends *= np.exp(brentq(lambda shift: expit(-shift - eta).mean() - 0.3, -60, 60))
    return np.rec.fromarrays([times <= ends, np.minimum(times, ends)], names="event,time")


def cox_lasso_path(X, y):
    from sksurv.linear_model import CoxnetSurvivalAnalysis

    path = CoxnetSurvivalAnalysis(l1_ratio=1.0, alpha_min_ratio=0.01).fit(X, y)
    active = path.coef_ != 0
    return np.where(active.any(axis=1), path.alphas_[active.argmax(axis=1)], 0)


def cox_screening(X, y):
    """Each column's own score test. No two times are tied."""
    order = np.argsort(-y["time"])
    X, events, at_risk = X[order], y["event"][order], np.arange(1, len(X) + 1)[:, None]
    means, squares = np.cumsum(X, axis=0) / at_risk, np.cumsum(X**2, axis=0) / at_risk
    return (X - means)[events].sum(axis=0) ** 2 / (squares - means**2)[events].sum(axis=0)


def cox(replicates):
    """Function III's effects on the log hazard, in 400 rows and 1,000 columns."""
    found, converged = {"bayesrank": [], "Cox lasso path": [], "univariate screening": []}, 0
    for seed in range(replicates):
        rng = np.random.default_rng(seed)
        data = logistic_data("III", rng=rng)
        y = survival_times(data.X @ data.coef, rng)
        start = time.process_time()
        ranking = bayesrank.rank(data.X, y, rng=seed, n_jobs=1, progress=False)
        taken = time.process_time() - start
        ours = ranking.table["importance"][[f"x{j}" for j in range(data.X.shape[1])]].to_numpy()
        scores = ours, cox_lasso_path(data.X, y), cox_screening(data.X, y)
        for places, score in zip(found.values(), scores, strict=True):
            places.append(top_x(score, data.true, rng=rng))
        converged += ranking.converged
        print(seed, [each[-1] for each in found.values()], f"{taken:.0f} s", flush=True)
    print("| Method | True five on top | Median TopX |")
    for name, places in found.items():
        print(f"| {name} | {places.count(5)} of {replicates} | {np.median(places):g} |")
    print(f"{converged} runs converged.")


def seconds(X, y, replicates, **options):
    """The median over seeds of a default run on one core, once compiled."""
    few = {name: given[:200] if name == "cluster" else given for name, given in options.items()}
    bayesrank.rank(X[:200], y[:200], draws=8, chains=1, rng=0, progress=False, **few)
    times = []
    for seed in range(replicates):
        start = time.process_time()
        ranking = bayesrank.rank(X, y, rng=seed, n_jobs=1, progress=False, **options)
        times.append(time.process_time() - start if ranking.converged else np.inf)
    return np.median(times)


def speed(replicates, shapes=((1000, 30), (20_000, 30), (400, 1000))):
    """Five effects from 1 down to 0.2, among independent columns."""
    print("| Data | Model | CPU seconds | Over the first |")
    for n, p in shapes:
        rng = np.random.default_rng(0)
        X = rng.normal(size=(n, p))
        eta = X[:, :5] @ np.linspace(1, 0.2, 5)
        latent = eta + rng.logistic(size=n)
        cases = [
            {
                "logistic": (latent > 0, {}),
                "ordinal": (np.digitize(latent, [-2, -0.5, 0.5, 2]), {"family": "ordinal"}),
                "cox": (survival_times(eta, rng), {}),
            }
        ]
        if n == 20_000:
            cluster = np.arange(n) // 4
            latent = latent + rng.normal(size=n // 4)[cluster]
            for name, y in (("logistic", latent > 0), ("gaussian", latent)):
                cases.append({name: (y, {}), f"{name}, 5,000 clusters": (y, {"cluster": cluster})})
        for case in cases:
            times = {name: seconds(X, y, replicates, **given) for name, (y, given) in case.items()}
            for name, taken in times.items():
                ratio = taken / next(iter(times.values()))
                print(f"| {n:,} × {p:,} | {name} | {taken:.2f} | {ratio:.1f} |", flush=True)


def main():
    parts = {"clusters": (clusters, 40), "weights": (weights, 200), "cox": (cox, 40)}
    parts |= {"speed": (speed, 3)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=list(parts))
    parser.add_argument("--replicates", type=int)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    run, replicates = parts[arguments.part]
    run(arguments.replicates or replicates)


if __name__ == "__main__":
    main()
