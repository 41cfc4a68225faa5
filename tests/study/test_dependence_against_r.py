"""Slopes and series without shrinkage, beside lme4 1.1.31 and nlme 3.1.162 on the same rows."""

import numpy as np
import pandas as pd
import pytest

import bayesrank


def visits(seed, n_visits):
    rng = np.random.RandomState(seed)
    unit = np.repeat(np.arange(60), n_visits)
    x, z = rng.normal(size=(2, len(unit)))
    first, second = rng.normal(size=(2, 60))
    slopes = 0.4 * first + np.sqrt(1 - 0.4**2) * second
    return rng, pd.DataFrame({"unit": unit, "x": x, "z": z}), first[unit], slopes[unit]


def binary_slopes():
    rng, table, intercepts, slopes = visits(1, 20)
    eta = -0.3 + intercepts + (0.8 + 0.8 * slopes) * table.x + 0.5 * table.z
    return table.assign(y=rng.uniform(size=len(table)) < 1 / (1 + np.exp(-eta)))


def count_slopes():
    rng, table, intercepts, slopes = visits(2, 12)
    eta = 0.7 + 0.5 * intercepts + (0.4 + 0.3 * slopes) * table.x + 0.2 * table.z
    return table.assign(y=rng.poisson(np.exp(eta)))


def series(rng, times, correlation):
    x, z, errors = rng.normal(size=(3, len(times)))
    for values in (x, z, errors):
        for i, kept in enumerate(correlation ** np.diff(times), 1):
            values[i] = kept * values[i - 1] + np.sqrt(1 - kept**2) * values[i]
    return pd.DataFrame({"time": times, "x": x, "z": z, "y": 1 + 0.6 * x + 0.3 * z + errors})


def uneven_series():
    rng = np.random.RandomState(4)
    return series(rng, np.cumsum(0.1 + rng.exponential(size=300)).round(2), 0.8)


def panel():
    rng = np.random.RandomState(5)
    units = [series(rng, np.arange(15), 0.6).assign(unit=unit) for unit in range(40)]
    table = pd.concat(units, ignore_index=True)
    return table.assign(y=table.y + rng.normal(size=40)[table.unit])


def errors_off(table, expected, **design):
    """How far each estimate is from R's, in its standard errors, and the ratios of those."""
    table = table.assign(idle=np.random.default_rng(0).normal(size=len(table)))
    # Something has to be ranked. This prior holds its effect at zero.
    plain = {"prior": bayesrank.priors.Ridge(slab=1e-4), "nonlinear": False, "interactions": False}
    effects = bayesrank.rank(table, "y", adjust=list(expected), rng=0, **plain, **design).effects()
    (estimates, errors), found = np.transpose(list(expected.values())), effects.loc[list(expected)]
    return np.abs(found.estimate - estimates) / errors, found.sd / errors


# R gives the model's own standard errors, and not a sandwich.
IN_TIME = {"ordered_by": "time", "exclude": "time", "robust": False}
# The table, the design, and each term's estimate and standard error.
FITS = {
    "glmer, classes": (
        binary_slopes,
        {"cluster": "unit"},
        {"x": (0.59861, 0.11362), "z": (0.44820, 0.06985)},
    ),
    "glmer, counts": (
        count_slopes,
        {"cluster": "unit", "family": "poisson"},
        {"x": (0.35197, 0.04092), "z": (0.21466, 0.02592)},
    ),
    "gls, corAR1": (
        lambda: series(np.random.RandomState(3), np.arange(300), 0.8),
        IN_TIME,
        {"x": (0.60903, 0.05543), "z": (0.24156, 0.05574)},
    ),
    "gls, corCAR1": (uneven_series, IN_TIME, {"x": (0.61880, 0.05859), "z": (0.38945, 0.05886)}),
    "lme, corAR1": (
        panel,
        IN_TIME | {"cluster": "unit"},
        {"x": (0.63894, 0.04440), "z": (0.38746, 0.04128)},
    ),
}


@pytest.mark.parametrize("name", FITS)
def test_unshrunk_effects_match(name):
    make, design, expected = FITS[name]
    shifts, ratios = errors_off(make(), expected, **design)
    assert shifts.max() < 0.3
    np.testing.assert_allclose(ratios, 1, atol=0.25)


def test_without_the_slope_they_do_not():
    make, design, expected = FITS["glmer, counts"]
    assert errors_off(make(), expected, **design, slopes=False, robust=False)[1].min() < 0.75


def test_slopes_in_public_studies_match_lmer(data_dir):
    sleep = pd.read_csv(data_dir / "studies" / "sleepstudy.csv")
    liver = pd.read_csv(data_dir / "studies" / "pbcseq.csv")
    studies = [
        (sleep.Reaction, sleep.Days, sleep.Subject, (10.46729, 1.54579)),
        (np.log(liver.bili), liver.day / 365.25, liver.id, (0.17750, 0.01242)),
    ]
    for y, x, unit, expected in studies:
        table = pd.DataFrame({"y": y, "x": x, "unit": unit})
        shifts, ratios = errors_off(table, {"x": expected}, cluster="unit", ordered_by=None)
        assert shifts.max() < 0.3
        np.testing.assert_allclose(ratios, 1, atol=0.25)
