"""Exact ridge against quadrature that shares none of its algebra, and against its own prior."""

from functools import cache

import numpy as np
import pytest

import bayesrank
from bayesrank.priors import Ridge
from bayesrank.samplers import ridge

DRAWS = 12_000
LIMIT = 4.5  # standard errors, over up to 1,000 statistics
CASES = ["tall", "wide", "square", "deficient", "adjusted", "grouped", "wide with both", "single"]
CASES += ["near-copies", "single precision", "other prior"]


@cache
def problem(case):
    rng = np.random.default_rng(0)
    sizes = {"wide": (12, 25), "wide with both": (14, 25), "square": (9, 8), "single": (12, 1)}
    n, p = (sizes | {"single precision": (15, 260), "near-copies": (9, 7)}).get(case, (25, 7))
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    options = {"prior": Ridge(shape=3, rate=2) if case == "other prior" else Ridge()}
    if case == "deficient":
        X[:, 1], X[:, 4] = X[:, 0], X[:, 2] - X[:, 3]
    if case == "near-copies":  # the weakest direction is barely above rounding error
        X[:, 1] = X[:, 0] + 1e-6 * rng.normal(size=n)
    if case in ("adjusted", "wide with both", "near-copies"):
        options["adjust"] = [5, 6]
    if case in ("grouped", "wide with both"):
        options["groups"] = {"g": [1, 2, 4]}
    y = 3 + X[:, :3] @ [2.0, -1.5, 1.0][:p] + rng.normal(size=n)
    return X * rng.uniform(0.1, 10, p) + rng.normal(size=p), y, options


@cache
def quadrature(case):
    """The mean and covariance of all coefficients, in the data's units."""
    X, y, options = problem(case)
    (n, p), prior, adjust = X.shape, options["prior"], options.get("adjust", [])
    X, y = X - X.mean(axis=0), y - y.mean()
    root = np.diag(np.linalg.norm(X, axis=0))  # of the prior precision, over λ²/σ²
    for members in options.get("groups", {}).values():
        root[np.ix_(members, members)] = np.linalg.qr(X[:, members], "r") * len(members) ** 0.5
    root, degrees = np.delete(root, adjust, axis=0), n - 1 - len(adjust)
    heights, means, covariances = [], [], []
    for penalty in np.geomspace(1e-4, 3e3, 70):
        stacked = np.block([[X, y[:, None]], [penalty * root, np.zeros((len(root), 1))]])
        triangle = np.linalg.qr(stacked, "r")
        inverse, misfit = np.linalg.inv(triangle[:p, :p]), triangle[p, p] ** 2
        heights.append(
            (prior.shape + len(root)) * np.log(penalty)
            - prior.rate * penalty
            + np.log(np.abs(np.diag(inverse))).sum()
            - degrees / 2 * np.log(misfit)
        )
        means.append(inverse @ triangle[:p, p])
        covariances.append(misfit / (degrees - 2) * inverse @ inverse.T)
    weights = np.exp(heights - np.max(heights))
    weights /= weights.sum()
    mean = weights @ means
    steps = means - mean
    return mean, np.tensordot(weights, covariances, 1) + (steps.T * weights) @ steps


def run(case, draws):
    X, y, options = problem(case)
    return bayesrank.rank(X, y, draws=draws, rng=0, n_jobs=1, robust=False, **options)


def worst_error_of_draws(case):
    """In standard errors: of each coefficient, and of fitted values, which test covariances."""
    (mean, covariance), X = quadrature(case), problem(case)[0]
    contrasts = np.vstack([np.eye(len(mean)), X - X.mean(axis=0)])
    steps = (run(case, DRAWS).coef_draws.reshape(DRAWS, -1) - mean) @ contrasts.T
    variances = ((contrasts @ covariance) * contrasts).sum(axis=1)
    errors = np.hstack([steps, steps**2 - variances])
    return np.abs(errors.mean(axis=0) / errors.std(axis=0)).max() * DRAWS**0.5


@pytest.mark.parametrize("case", CASES)
def test_closed_forms_match_quadrature(case):
    (mean, covariance), (X, _, options) = quadrature(case), problem(case)
    table, X = run(case, 4).table, X - X.mean(axis=0)
    # Rounding leaves three digits of an eigenvalue near 1e-12, and which three depends on BLAS.
    share = 5e-3 if case == "near-copies" else 1e-3
    for name, row in table.iterrows():
        members = options["groups"][name] if name == "g" else [int(name[1:])]
        second = (covariance + np.outer(mean, mean))[np.ix_(members, members)]
        explained = (X[:, members].T @ X[:, members] * second).sum() / len(X)
        assert row.importance == pytest.approx(explained, rel=share)
        if name != "g":
            sd = covariance[members[0], members[0]] ** 0.5
            assert row.coef == pytest.approx(mean[members[0]], abs=1e-3 * sd)
            assert row.coef_sd == pytest.approx(sd, rel=share)


@pytest.mark.parametrize("case", CASES)
def test_draws_match_quadrature(case):
    assert worst_error_of_draws(case) < LIMIT


def forget_the_unshrunk_columns(solved):
    solved.degrees = solved.model.n_rows


def plug_in_the_best_penalty(solved):
    solved.weights = 1.0 * (solved.weights == solved.weights.max())


def drop_the_jacobian(solved):
    solved.weights = solved.weights * solved.tau2**0.5 / (solved.weights @ solved.tau2**0.5)


@pytest.mark.parametrize(
    ("case", "fault"),
    [
        ("wide with both", forget_the_unshrunk_columns),
        ("tall", plug_in_the_best_penalty),
        ("wide", drop_the_jacobian),
    ],
)
def test_a_wrong_sampler_fails(case, fault, monkeypatch):
    class Wrong(ridge.ExactRidge):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            fault(self)

    monkeypatch.setattr(ridge, "ExactRidge", Wrong)
    assert worst_error_of_draws(case) > LIMIT


def test_draws_are_independent_across_batches_chains_and_tiles(monkeypatch):
    monkeypatch.setattr(ridge, "MOST_IN_BATCH", 7)
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(10, 8192)), rng.normal(size=10)
    draws = bayesrank.rank(X, y, prior="ridge", draws=80, rng=0).coef_draws.reshape(80, -1)
    halves = np.sign(draws - np.median(draws, axis=0)).reshape(160, 4096)
    assert np.abs(np.corrcoef(halves) - np.eye(160)).max() < 0.15


@pytest.mark.long
@pytest.mark.parametrize(
    ("n", "p", "prior"), [(30, 12, Ridge()), (15, 30, Ridge(shape=4, rate=12))]
)
def test_intervals_cover_a_truth_drawn_from_the_prior(n, p, prior):
    rng, ranks_covered, coefs_covered = np.random.default_rng(0), [], []
    for _ in range(250):
        X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
        X = (X - X.mean(axis=0)) / (X.std(axis=0) * n**0.5)
        truth = rng.normal(size=p) / rng.gamma(prior.shape, 1 / prior.rate)
        y = X @ truth + rng.normal(size=n)
        ranking = bayesrank.rank(
            X,
            y,
            prior=prior,
            draws=600,
            chains=1,
            rng=rng,
            n_jobs=1,
            nonlinear=False,
            interactions=False,
        )
        table, ranks = ranking.table.loc[ranking.coef_names], (-abs(truth)).argsort().argsort() + 1
        ranks_covered.append((table.rank_low <= ranks) & (ranks <= table.rank_high))
        low, high = np.quantile(ranking.coef_draws[0], [0.025, 0.975], axis=0, method="weibull")
        coefs_covered.append((low <= truth) & (truth <= high))
    assert np.mean(ranks_covered) >= 0.94
    assert 0.94 <= np.mean(coefs_covered) <= 0.96


def test_duplicates_share_a_rank_and_neither_is_favoured():
    X, y, _ = problem("tall")
    ranking = bayesrank.rank(np.column_stack([X, X[:, 0]]), y, prior="ridge", rng=0)
    assert ranking.table.loc["x0", "rank"] == ranking.table.loc["x7", "rank"]
    assert ranking.prob_outranks("x0", "x7") == pytest.approx(0.5, abs=0.03)


def test_a_single_feature_is_first_for_certain():
    table = run("single", 100).table
    assert table[["rank", "rank_low", "rank_high"]].to_numpy().tolist() == [[1, 1, 1]]


@pytest.mark.parametrize(("n", "p"), [(8, 3), (50, 5), (900, 300)])
def test_a_perfect_fit_gives_the_true_coefficients(n, p):
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(n, p)), np.arange(p, 0.0, -1)
    X /= X.std(axis=0)
    ranking = bayesrank.rank(X, X @ truth, prior="ridge", draws=400, rng=0, robust=False)
    assert list(ranking.table.index) == ranking.coef_names
    assert ranking.table.coef.to_numpy() == pytest.approx(truth, rel=1e-5)
    assert (ranking.table.rank_low == ranking.table.rank_high).all()
    assert any("perfectly" in note for note in ranking.notes)


def test_draws_keep_their_digits_when_a_perfect_fit_meets_near_copies():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 260))
    X[:, 1:240:2] = X[:, :240:2] + 1e-5 * rng.normal(size=(30_000, 120))
    ranking = bayesrank.rank(X, X[:, -1], prior="ridge", draws=1000, rng=0)
    exact = ranking.table.coef_sd[ranking.coef_names].to_numpy()
    assert ranking.coef_draws.std(axis=(0, 1)) == pytest.approx(exact, rel=0.12)


def test_an_offset_is_taken_from_the_target():
    X, y, _ = problem("tall")
    offset = np.linspace(-3, 3, len(y))
    with_offset = bayesrank.rank(X, y + offset, offset=offset, prior="ridge", draws=4).table
    assert with_offset.coef.to_numpy() == pytest.approx(run("tall", 4).table.coef.to_numpy())
