"""Surveys, nested and crossed clusters, ties and unequal noise, beside R on the same rows.

The figures are from svyglm, svycoxph, lmer, glmer, coxph and, for unequal noise, the larger of
glm's own standard error and vcovHC's.
"""

import numpy as np
import pandas as pd
import pytest

import bayesrank


def study(n=1200):
    rng = np.random.default_rng(0)
    room, rater = rng.integers(120, size=n), rng.integers(25, size=n)
    school = room // 3
    by_room, by_school, by_rater = (rng.normal(size=(2, count)) for count in (120, 40, 25))
    frame = pd.DataFrame({"room": room, "school": school, "rater": rater, "region": school // 4})
    frame["a"], frame["b"] = rng.normal(size=n), by_school[0, school] + 0.3 * by_room[0, room]
    frame["c"], frame["w"] = by_rater[0, rater], rng.uniform(0.5, 4, n)
    fit = 0.5 * frame.a + 0.4 * frame.b
    nested = fit + 0.7 * by_school[1, school] + 0.5 * by_room[1, room]
    crossed = fit + 0.7 * by_school[1, school] + 0.6 * by_rater[1, rater]
    for name, eta in {"nested": nested, "crossed": crossed}.items():
        frame[name], frame[f"{name}_class"] = eta + rng.normal(size=n), eta > rng.logistic(size=n)
    times = rng.exponential(np.exp(-nested))
    frame["time"], frame["died"] = np.minimum(times, 2), (times < 2) * 1
    frame["years"] = np.ceil(2 * frame.time)
    frame["uneven"] = fit + rng.normal(size=n) * (0.3 + frame.a**2)
    frame["count"] = rng.poisson(np.exp(fit) * rng.gamma(2, 0.5, n))
    return frame.assign(idle=rng.normal(size=n))


SURVEY = {"psu": "school", "survey_strata": "region", "weights": "w"}
NESTED, CROSSED = {"cluster": ["school", "room"]}, {"cluster": ["school", "rater"]}
# The target, the design, and each term's estimate and standard error.
FITS = {
    "svyglm": ("nested", SURVEY, {"a": (0.4646, 0.0316), "b": (0.222, 0.09541)}),
    "svyglm, classes": ("nested_class", SURVEY, {"a": (0.517, 0.05738), "b": (0.2233, 0.1099)}),
    "svycoxph": (
        "time",
        SURVEY | {"event": "died"},
        {"a": (0.4043, 0.05096), "b": (0.1534, 0.08467)},
    ),
    "lmer, nested": ("nested", NESTED, {"a": (0.498, 0.02992), "b": (0.2384, 0.1068)}),
    "lmer, crossed": (
        "crossed",
        CROSSED,
        {"a": (0.5009, 0.03003), "b": (0.2733, 0.0886), "c": (0.06626, 0.1687)},
    ),
    "glmer, nested": ("nested_class", NESTED, {"a": (0.5269, 0.06489), "b": (0.2179, 0.1024)}),
    "glmer, crossed": (
        "crossed_class",
        CROSSED,
        {"a": (0.4617, 0.06617), "b": (0.2255, 0.11), "c": (-0.02784, 0.1565)},
    ),
    "coxph, tied": ("years", {"event": "died"}, {"a": (0.3689, 0.03316), "b": (0.1484, 0.03343)}),
    "unequal noise": ("uneven", {}, {"a": (0.6198, 0.09468), "b": (0.5334, 0.06169)}),
    "overdispersed": (
        "count",
        {"family": "poisson"},
        {"a": (0.4671, 0.03299), "b": (0.3463, 0.03832)},
    ),
}


def errors_off(name, **changes):
    """How far each estimate is from R's, in its standard errors, and the ratios of those."""
    target, design, expected = FITS[name]
    design, frame = design | changes, study()
    roles = [c for value in design.values() for c in np.ravel(value) if c in frame]
    # Something has to be ranked. This prior holds its effect at zero.
    effects = bayesrank.rank(
        frame[[target, "idle", *expected, *roles]],
        target,
        adjust=list(expected),
        prior=bayesrank.priors.Ridge(slab=1e-4),
        nonlinear=False,
        interactions=False,
        rng=0,
        **design,
    ).effects()
    (estimates, errors), found = np.transpose(list(expected.values())), effects.loc[list(expected)]
    return ((found.estimate - estimates) / errors).to_numpy(), (found.sd / errors).to_numpy()


@pytest.mark.parametrize("name", FITS)
def test_unshrunk_effects_match(name):
    shifts, ratios = errors_off(name)
    assert np.abs(shifts).max() < 0.3
    # lme4 takes the clusters' variance as known, so its errors are too small where those are few.
    low, high = (0.8, 1.3) if FITS[name][1].keys() - {"family"} else (0.85, 1.15)
    assert low < ratios.min() <= ratios.max() < high


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("svyglm", {"psu": None, "survey_strata": None}),
        ("lmer, nested", {"cluster": "room"}),
        ("unequal noise", {"robust": False}),
    ],
)
def test_without_the_design_they_do_not(name, changes):
    assert errors_off(name, **changes)[1].min() < 0.8
